"""What a study keeps of a related one, whose results guide the search but are no trials of its own."""

from msgspec import Struct, field

from botui.core.space.values import Value

MAX_RELATED = 20  # studies or tables


class RelatedStudy(Struct, frozen=True, omit_defaults=True):
    """The results of a related study or table, in the names of the study that they guide. Sequences go by result."""

    name: str  # the file as the user named it, or a label for a study in memory
    settings: tuple[dict[str, Value], ...]  # each has only the parameters that the two studies share
    # By outcome, with None for a gap. Results whose objective has the opposite direction are negated.
    results: dict[str, tuple[float | None, ...]]
    failed: tuple[int, ...] = ()  # the indices of the settings that failed
    matches: dict[str, str] = field(default_factory=dict)  # the user's answers: by a name here, the name there
    # Every name that was read under another, whether the user said so or not. A reversed result has a minus sign.
    renamed: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        count = len(self.settings)
        if any(len(column) != count for column in self.results.values()) or not {*self.failed} <= {*range(count)}:
            raise ValueError("A related study's results do not line up with its settings.")

    def __hash__(self) -> int:
        """A hash that leaves the results out, so that the models fitted to them can be looked up at no cost."""
        return hash((self.name, len(self.settings)))
