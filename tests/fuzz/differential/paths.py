"""Settings that send a case's few rows down the paths that large changes and tables take."""

_SETTINGS: tuple[dict[str, str], ...] = (
    {},
    {"FRESHET_TEST_MIRROR_BYTES": "100000000"},  # every table is mirrored, and buries its rows
    {"FRESHET_TEST_HELD_BYTES": "0"},  # everything in SQL
    {"FRESHET_TEST_HELD_BYTES": "4000"},  # memory runs out in the middle of a refresh
    {"FRESHET_TEST_MIRROR_BYTES": "100000"},  # there is room for only a few mirrors
)

# Seven shares no factor with the periods of the other choices, so these meet them all.
_ROW_WEIGHTS = {3: 20_000, 5: 50_000, 6: 3_000}


def has_backlog(seed: int) -> bool:
    """Whether the case runs as if catching up with a source."""
    return seed % 7 == 3


def environment(seed: int) -> dict[str, str]:
    weight = _ROW_WEIGHTS.get(seed % 7)
    weighed = {"FRESHET_TEST_ROW_WEIGHT": str(weight)} if weight else {}
    return _SETTINGS[seed % len(_SETTINGS)] | weighed
