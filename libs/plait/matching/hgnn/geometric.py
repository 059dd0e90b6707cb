"""The paper's layer, from torch-geometric."""

import warnings

from torch import Tensor

from plait.matching.hgnn.products import SparseMatrix

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "`torch.jit.script")  # torch-geometric calls it on import
    from torch_geometric.nn import GCNConv


class GeometricConvolution(GCNConv):  # type: ignore[misc]
    """GCNConv bound to one adjacency, which is normalized and transposed once instead of at every step."""

    def __init__(self, inputs: int, outputs: int, adjacency: SparseMatrix) -> None:
        super().__init__(inputs, outputs, normalize=False, bias=False)
        self._adjacency = adjacency

    def forward(self, features: Tensor) -> Tensor:
        convolved: Tensor = super().forward(features, self._adjacency.csr)
        return convolved

    def message_and_aggregate(self, adj_t: Tensor, x: Tensor) -> Tensor:
        return self._adjacency @ x
