"""Counts the kernels in optimised HLO text, and the bytes that they read and write."""

import math
import re
from typing import NamedTuple

_HEADING = re.compile(r"(ENTRY )?%(\S+) \(.*\{$")
_INSTRUCTION = re.compile(r"\s+(?:ROOT )?%(\S+) = (.*?) ([a-z][a-z\-]*)\((.*?)\)(.*)")
_ARRAY = re.compile(r"\b(pred|[a-z]+\d+)\[([\d,]*)\]")
_NO_KERNEL = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "add-dependency"}
_READS_A_PART = {"slice", "dynamic-slice", "gather"}


class Cost(NamedTuple):
    kernels: int
    """A copy or a call of a library counts as one."""
    bytes: int


class Instruction(NamedTuple):
    name: str
    shape: str
    operation: str
    arguments: str
    attributes: str

    @property
    def operands(self) -> list[str]:
        return re.findall(r"%([\w.\-]+)", self.arguments)

    @property
    def size(self) -> int:
        """In bytes, without the scratch space that a library is lent as `s8`."""
        return sum(
            (1 if kind == "pred" else int(re.sub(r"\D", "", kind)) // 8)
            * math.prod(int(side) for side in sides.split(",") if side)
            for kind, sides in _ARRAY.findall(self.shape)
            if kind != "s8"
        )

    def called(self, role: str) -> str:
        return re.search(rf"\b{role}=%([\w.\-]+)", self.attributes)[1]


Computation = dict[str, Instruction]


class Module:
    def __init__(self, text: str) -> None:
        self._computations: dict[str, Computation] = {}
        for line in text.splitlines():
            if heading := _HEADING.match(line):
                current = self._computations["ENTRY" if heading[1] else heading[2]] = {}
            elif parts := _INSTRUCTION.match(line):
                current[parts[1]] = Instruction(*parts.groups())

    def step(self) -> Cost:
        """One turn of the program's outer loop, with inner loops multiplied out."""
        (loop,) = (i for i in self._computations["ENTRY"].values() if i.operation == "while")
        return _sum([self._cost(loop.called("body")), self._cost(loop.called("condition"))])

    def _cost(self, name: str) -> Cost:
        computation, costs = self._computations[name], []
        for instruction in computation.values():
            if instruction.operation == "while":
                # With the count known, the condition is not computed on the card.
                turns = re.search(r'"known_trip_count":\{"n":"(\d+)"', instruction.attributes)[1]
                costs += [self._cost(instruction.called("body"))] * int(turns)
            elif instruction.operation == "call":
                costs.append(self._cost(instruction.called("to_apply")))
            elif instruction.operation == "fusion":
                costs.append(Cost(1, _fused_bytes(self._computations[instruction.called("calls")])))
            elif instruction.operation not in _NO_KERNEL:
                read = sum(computation[operand].size for operand in instruction.operands)
                costs.append(Cost(1, read + instruction.size))
        return _sum(costs)


def _sum(costs: list[Cost]) -> Cost:
    return Cost(sum(cost.kernels for cost in costs), sum(cost.bytes for cost in costs))


def _fused_bytes(fusion: Computation) -> int:
    """Each input once and each output once, less what slices skip and in-place writes leave."""

    def read(array: Instruction) -> int:
        total = 0
        for user in fusion.values():
            if array.name not in user.operands:
                continue
            is_source = user.operands[0] == array.name
            if user.operation == "bitcast":
                total += read(user)
            elif is_source and user.operation in _READS_A_PART:
                total += user.size
            elif not (is_source and user.operation == "dynamic-update-slice"):
                total += array.size
        return min(total, array.size) if array is not root else array.size

    def written(result: Instruction) -> int:
        if result.operation in ("tuple", "bitcast"):
            return sum(written(fusion[operand]) for operand in result.operands)
        in_place = result.operation == "dynamic-update-slice"
        return fusion[result.operands[1]].size if in_place else result.size

    *_, root = fusion.values()
    return written(root) + sum(read(i) for i in fusion.values() if i.operation == "parameter")
