"""Every planned analysis, side by side and then one by one."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from jitai_dash.core.analysis import PRIMARY
from jitai_dash.reports.request import Request
from jitai_dash.views import effects, plan
from jitai_dash.views.blocks import Block, Figure, Refusal, Table, Text


def planned(request: Request) -> Iterator[Block]:
    result = request.plan
    yield from effects.unstressed(plan.summary(result))
    yield from plan.forests(result)
    yield plan.table(result)
    told = "effects" in request.sections and not request.departs
    for entry in result.analyses:
        if entry.name == PRIMARY and told:
            continue
        title = plan.title(result.spec, entry.name)
        yield Text(title + f" ({entry.role})" * (title != "Primary analysis"), "heading")
        if entry.effects is None:
            yield Refusal(f"It cannot be given. {entry.refusal}")
        else:
            yield from effects.unstressed(effects.headline(entry.effects))
        yield from plan.standing(result, entry.name)
        if entry.effects is not None:
            yield from named(effects.estimates(entry.effects), entry.name)


def named(blocks: Iterable[Block], name: str) -> Iterator[Block]:
    """An analysis's tables under its own name, without the charts that the plan has."""
    for block in blocks:
        if isinstance(block, Table):
            exact = block.exact and [row | {"name": name} for row in block.exact]
            yield replace(block, name=f"{block.name} of {name}", exact=exact)
        elif not isinstance(block, Figure):
            yield block
