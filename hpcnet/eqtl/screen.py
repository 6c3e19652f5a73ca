"""Ruling out genes with 8-bit products, which are twice as fast as float32 ones, or four times with VNNI.

Nearly every gene has no peak in a tile of a population's variants. Rounding moves a correlation by no more
than the norms of the two rounding errors, so the screen loses nothing. What passes is fitted as usual.
"""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from hpcnet.arrays import Array
from hpcnet.jit import vector_kernel

_CONFIG: Any = numba.config
_FEATURES = (get_host_cpu_features() if _CONFIG.CPU_FEATURES is None else _CONFIG.CPU_FEATURES).split(",")
VNNI = "+avx512vnni" in _FEATURES
AVAILABLE = "+avx2" in _FEATURES and not _CONFIG.DISABLE_JIT

LANES = 16 if VNNI else 8  # sums in a register, each over four samples at a time
GENES, MARKERS = (6, 4 * LANES) if VNNI else (4, 2 * LANES)  # a patch of sums that stays in the registers
GENE_STEPS = 127
MARKER_STEPS = 127 if VNNI else 63  # AVX2 adds two products in 16 bits, which must not overflow
BLOCK_BYTES = 2**17  # of genes, which stay in the cache while every marker passes
LEAST_GENES = 128  # fewer do not repay the rounding
MOST_SAMPLES = 2**31 // 127**2  # before a sum could overflow
SLACK = 1e-4  # for float32 rounding, here and in the fit


@dataclass(frozen=True)
class Rounded:
    """Rows of at most unit norm as whole numbers of steps, padded with zeros."""

    words: Array  # int32, each holding four int8 values
    steps: Array
    errors: Array  # the norm of what rounding changed
    sums: Array

    @classmethod
    def of(cls, rows: Array, multiple: int, steps: int = GENE_STEPS) -> Rounded:
        values = np.zeros((-(-len(rows) // multiple) * multiple, -(-rows.shape[1] // 4) * 4), np.int8)
        return cls(values.view(np.int32), *_round(rows, values, steps))


def may_reach(genes: Rounded, markers: Array, least: Array) -> Array:
    """False for each gene whose correlation with every marker is surely smaller in size than its `least`."""
    rounded = Rounded.of(markers, MARKERS, MARKER_STEPS)
    # The instruction takes one side unsigned: the markers get an offset, which `sums` takes out again.
    unsigned = (rounded.words.view(np.uint8) + np.uint8(MARKER_STEPS)).view(np.int32)
    panels = np.ascontiguousarray(unsigned.reshape(-1, MARKERS, unsigned.shape[1]).transpose(0, 2, 1))
    room = np.full(len(genes.words), np.inf, np.float32)
    room[: len(least)] = least - genes.errors[: len(least)] - SLACK
    marker_errors = rounded.errors * (1 + genes.errors.max())
    size = GENES * max(BLOCK_BYTES // genes.words[:GENES].nbytes, 1)
    blocks = (slice(start, start + size) for start in range(0, len(room), size))
    reached = [
        _screen(
            genes.words[at], genes.steps[at], genes.sums[at], room[at], panels, rounded.steps, marker_errors
        )
        for at in blocks
    ]
    return np.concatenate(reached)[: len(least)]


@vector_kernel
def _round(rows: Array, out: Array, most: int) -> tuple[Array, Array, Array]:
    steps = np.zeros(len(out), np.float32)
    errors = np.zeros(len(out), np.float32)
    sums = np.zeros(len(out), np.int32)
    for number in range(len(rows)):
        row, bits = rows[number], np.int32(0)
        for i in range(len(row)):  # sizes sort as their bits do, and an integer maximum vectorises
            bits = max(bits, np.float32(abs(row[i])).view(np.int32))
        step = max(np.int32(bits).view(np.float32), np.float32(1e-9)) / np.float32(most)
        scale, total, square = np.float32(1) / step, np.float32(0), np.float32(0)
        for i in range(len(row)):
            whole = np.rint(row[i] * scale)
            out[number, i] = np.int8(np.int32(whole))
            total += whole
            square += (row[i] - whole * step) * (row[i] - whole * step)
        steps[number], errors[number], sums[number] = step, np.sqrt(square), total
    return steps, errors, sums


@vector_kernel
def _screen(
    genes: Array, gene_steps: Array, sums: Array, room: Array, panels: Array, steps: Array, errors: Array
) -> Array:
    reached = np.zeros(len(genes), np.bool_)
    patch = np.empty((GENES, MARKERS), np.int32)
    for panel in range(len(panels)):
        step, error = steps[panel * MARKERS :], errors[panel * MARKERS :]
        for first in range(0, len(genes), GENES):
            _multiply(genes[first].ctypes.data, panels[panel].ctypes.data, genes.shape[1], patch.ctypes.data)
            for row in range(GENES):
                gene, found = first + row, False
                offset, gene_step, limit = np.int32(MARKER_STEPS * sums[gene]), gene_steps[gene], room[gene]
                for j in range(MARKERS):
                    product = np.float32(np.int32(patch[row, j] - offset))
                    found |= abs(product) * gene_step * step[j] + error[j] >= limit
                reached[gene] |= found
    return reached


def _add_products(builder: Any, total: Any, unsigned: Any, signed: Any) -> Any:
    """Each word of `total`, plus the products of the four bytes in that word of the other two."""

    def call(name: str, returned: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(returned, [argument.type for argument in arguments])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    if VNNI:
        return call("llvm.x86.avx512.vpdpbusd.512", total.type, total, unsigned, signed)
    octets, halves = ir.VectorType(ir.IntType(8), 4 * LANES), ir.VectorType(ir.IntType(16), 2 * LANES)
    sides = (builder.bitcast(side, octets) for side in (unsigned, signed))
    pairs = call("llvm.x86.avx2.pmadd.ub.sw", halves, *sides)
    return builder.add(total, call("llvm.x86.avx2.pmadd.wd", total.type, pairs, halves([1] * 2 * LANES)))


def _define_multiply(_: Any, genes: Any, panel: Any, words: Any, patch: Any) -> Any:
    """patch (GENES, MARKERS) = genes (GENES, words) x panel (words, MARKERS), given their addresses."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        word, index = ir.IntType(32), ir.IntType(64)
        vector, across = ir.VectorType(word, LANES), MARKERS // LANES
        genes_at, panel_at, count, patch_at = arguments

        def pointer(address: Any, kind: Any, offset: Any) -> Any:
            return builder.gep(builder.inttoptr(address, kind.as_pointer()), [offset])

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(GENES * across)]
        with cgutils.for_range(builder, count) as loop:
            start = builder.mul(loop.index, index(across))
            places = [pointer(panel_at, vector, builder.add(start, index(part))) for part in range(across)]
            markers = [builder.load(place, align=4) for place in places]
            for row in range(GENES):
                place = pointer(genes_at, word, builder.add(builder.mul(count, index(row)), loop.index))
                one = builder.insert_element(vector(None), builder.load(place), word(0))
                everywhere = builder.shuffle_vector(one, one, vector(None))
                for total, part in zip(sums[row * across :], markers, strict=False):
                    builder.store(_add_products(builder, builder.load(total), part, everywhere), total)
        for number, total in enumerate(sums):
            builder.store(builder.load(total), pointer(patch_at, vector, index(number)), align=4)

    return numba.void(genes, panel, words, patch), generate


_multiply: Any = intrinsic(_define_multiply)
