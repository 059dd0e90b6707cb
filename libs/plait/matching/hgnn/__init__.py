"""The harmonized graph neural network of Yu et al. (J Biomed Inform 2022). Torch loads only when training starts.

Every function takes the variables ordered by source, in time order, and then by position.
"""

from plait.matching.hgnn.banlist import banned
from plait.matching.hgnn.evidence import graph_evidence
from plait.matching.hgnn.rounds import embed, propose

__all__ = ["banned", "embed", "graph_evidence", "propose"]
