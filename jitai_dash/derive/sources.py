"""Which columns each definition reads, from the study file alone."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from jitai_dash.core.section import Names
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold
from jitai_dash.derive.formulas import FormulaError, parse

KEEP = "[rows] keep"


def place_of(name: str) -> str:
    return f"[derive] {name}"


def derived_name(spec: Spec, name: str) -> str | None:
    """The study file's own spelling, if it derives this column."""
    return next((own for own in spec.derive if fold(own) == fold(name)), None)


def reads(spec: Spec, name: str) -> Names:
    """The log's columns, logged or derived, that a derived one reads."""
    definition = spec.derive[name]
    if isinstance(definition, str):
        return parse(definition, place_of(name)).columns
    return () if definition.table else (definition.column,)


def kept_by(spec: Spec) -> Names:
    """The columns that the rule for rows reads."""
    return parse(spec.rows.keep, KEEP).columns if spec.rows.keep else ()


def planned_inputs(spec: Spec) -> Names:
    """The columns that the plan's rules for rows read, and those of its other components."""
    names: Names = ()
    for each in spec.planned.values():
        names += each.component_columns
        with suppress(FormulaError):  # which that analysis will say
            names += parse(each.where, "where").columns if each.where else ()
    return names


def logged_inputs(spec: Spec, names: Iterable[str], stop: Collection[str] = ()) -> Names:
    """Some columns, with each derived one replaced by its sources. Those in `stop` are skipped."""
    found, seen, waiting = dict[str, None](), set(map(fold, stop)), list(names)
    for name in waiting:
        if fold(name) not in seen:
            seen.add(fold(name))
            if own := derived_name(spec, name):
                waiting += reads(spec, own)
            else:
                found[name] = None
    return tuple(found)


def in_order(spec: Spec) -> Names:
    """The derived columns, each after those that it reads. Refuses any that cannot be read."""
    kept_by(spec)
    needs = {
        name: [own for read in reads(spec, name) if (own := derived_name(spec, read))]
        for name in spec.derive
    }
    try:
        return tuple(TopologicalSorter(needs).static_order())
    except CycleError as error:
        circle = " reads ".join(f'"{name}"' for name in reversed(error.args[1]))
        raise FormulaError(f"[derive] goes round in a circle: {circle}.") from None
