"""The two sparse products that training spends its time in, with gradients that autograd would compute slowly."""

import warnings
from typing import Any

import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag


class SparseMatrix:
    """A constant matrix that keeps its transpose, which autograd would otherwise sort out again at every step."""

    def __init__(self, matrix: sparse.csr_array, device: torch.device) -> None:
        self.csr = _csr(matrix, device)
        self.transpose = _csr(matrix.T.tocsr(), device)

    def __matmul__(self, dense: Tensor) -> Tensor:
        product: Tensor = _SparseProduct.apply(dense, self)
        return product


def pair_products(vectors: Tensor, anchors: Tensor, partners: Tensor) -> Tensor:
    """The inner product of each anchor's vector with those in its row of partners."""
    products: Tensor = _PairProducts.apply(vectors, anchors, partners)
    return products


def _csr(matrix: sparse.csr_array, device: torch.device) -> Tensor:
    matrix.sum_duplicates()
    parts = (matrix.indptr.astype("int32"), matrix.indices.astype("int32"), matrix.data.astype("float32"))
    starts, columns, values = map(torch.from_numpy, parts)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse")  # "support is in beta state"
        return torch.sparse_csr_tensor(starts, columns, values, matrix.shape, device=device, check_invariants=False)


def _multiply(matrix: Tensor, dense: Tensor) -> Tensor:
    return _weighted_sums(dense, matrix.col_indices(), matrix.crow_indices()[:-1], matrix.values())


def _weighted_sums(dense: Tensor, rows: Tensor, starts: Tensor | None, weights: Tensor) -> Tensor:
    # A CSR product by another name: faster than torch.sparse.mm on a CPU, and it adds in a fixed order.
    return embedding_bag(rows, dense.detach().contiguous(), starts, mode="sum", per_sample_weights=weights)


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: SparseMatrix) -> Tensor:
        ctx.matrix = matrix
        return _multiply(matrix.csr, dense)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _multiply(ctx.matrix.transpose, gradient), None


class _PairProducts(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, vectors: Tensor, anchors: Tensor, partners: Tensor) -> Tensor:
        ctx.save_for_backward(vectors, anchors, partners)
        own = vectors.index_select(0, anchors)
        # A column at a time stays in the processor's cache.
        return torch.stack([vectors.index_select(0, column).mul_(own).sum(1) for column in partners.T.contiguous()], 1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        vectors, anchors, partners = ctx.saved_tensors
        own, others = anchors.repeat_interleave(partners.shape[1]), partners.flatten()
        # Each end of a pair receives the other's vector; sorting by receiver turns a scatter into a product.
        receivers, order = torch.cat([own, others]).int().sort(stable=True)
        starts = torch.searchsorted(receivers, torch.arange(len(vectors), dtype=torch.int32, device=vectors.device))
        givers, weights = torch.cat([others, own]).take(order), gradient.flatten().repeat(2).take(order)
        return _weighted_sums(vectors, givers, starts, weights), None, None
