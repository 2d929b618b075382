"""What botui has made of a table, in lines for the user to check."""

from collections.abc import Iterable, Iterator

from botui.core import words
from botui.core.parameters import Choice, Parameter
from botui.tables.campaign import Campaign

MOST_SHOWN = 20  # options or names on one line


def understood(campaign: Campaign) -> list[str]:
    table, aim = campaign.table, campaign.study.state.definition.aim
    source = table.path + (f", sheet {table.sheet}" if table.sheet else "")
    lines = [f"{source}: {', '.join(_counts(campaign))}. To {aim}, vary:", *_inputs(campaign)]
    lines += (f"Limit: {text}" for text in campaign.survey.settings.limits)
    lines += (
        f"Limit: {each.text} (as in your rows; a --where on the same sum overrules it)" for each in campaign.totals
    )
    links = campaign.survey.links.items()
    if derived := _by_reason(
        (name, f"= {link.text}" if link.formula else f"from {link.leaders[0]}") for name, link in links
    ):
        lines.append(f"Filled in: {derived}. -p varies one on its own.")
    if others := _by_reason((name, role.why) for name, role in campaign.survey.roles.items() if role.kind != "set"):
        lines.append(f"Not inputs: {others}. --inputs or -p overrules this.")
    return [*lines, *table.remarks]


def _counts(campaign: Campaign) -> Iterator[str]:
    state = campaign.study.state
    yield words.count(len(state.done), "result")
    if state.failed:
        yield f"{len(state.failed):,} failed"
    if ignored := sum(trial.ignored for trial in state.trials.values()):
        yield f"{ignored:,} marked as ignored"
    if campaign.among:
        yield f"{len(campaign.waiting.unstarted):,} candidates"
    if rows := campaign.waiting.in_progress:
        yield f"{len(rows)} in progress ({campaign.table.listed(rows)})"


def _inputs(campaign: Campaign) -> Iterator[str]:
    space = campaign.study.state.space
    width = min(max(map(len, space)), 24)
    return (f"  {name:<{width}}  {range_of(campaign, name)}" for name in space)


def range_of(campaign: Campaign, name: str) -> str:
    """What an input may be, in words."""
    each = campaign.study.state.space[name]
    unit = campaign.table.column(name).unit.strip() if each.ordered else ""
    notes = f", in {unit}" * bool(unit) + f", when {each.when}" * bool(each.when)
    if each.descriptors:
        notes += f", described by {words.count(len(each.descriptors.names), 'number')}"
    return f"{_values(each)}{notes}{' (as given)' * (name in campaign.survey.settings.space)}"


def _values(parameter: Parameter) -> str:
    if isinstance(parameter, Choice):
        return f"{'one of' if parameter.size > 1 else 'always'} {_few(list(map(parameter.spell, parameter.options)))}"
    steps = f" in steps of {parameter.spell(parameter.step)}" if parameter.step else ""
    ends = f"{parameter.spell(parameter.low)} to {parameter.spell(parameter.high)}"
    return ends + steps + ", on a log scale" * parameter.log


def _by_reason(pairs: Iterable[tuple[str, str]]) -> str:
    groups: dict[str, list[str]] = {}
    for name, why in pairs:
        groups.setdefault(why, []).append(name)
    return "; ".join(f"{_few(names)} ({why})" for why, names in groups.items())


def _few(texts: list[str]) -> str:
    more = f" and {len(texts) - MOST_SHOWN:,} more" * (len(texts) > MOST_SHOWN)
    return ("; " if any("," in text for text in texts) else ", ").join(texts[:MOST_SHOWN]) + more
