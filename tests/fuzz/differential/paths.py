"""Settings that send a case's few rows down the paths that large changes and tables take."""

_SETTINGS: tuple[dict[str, str], ...] = (
    {},
    {"FRESHET_TEST_MIRROR_BYTES": "100000000"},  # every table is mirrored, and buries its rows
    {"FRESHET_TEST_HELD_BYTES": "0"},  # everything in SQL
    {"FRESHET_TEST_HELD_BYTES": "4000"},  # memory runs out in the middle of a refresh
    {"FRESHET_TEST_MIRROR_BYTES": "100000"},  # there is room for only a few mirrors
)

_BACKLOG = {"FRESHET_TEST_LARGE_COMMIT_ROWS": "1", "FRESHET_TEST_BACKLOG_ROWS": "500"}


def has_backlog(seed: int) -> bool:
    """Whether the case runs as if catching up with a source. Seven shares no factor with the
    periods of the other choices, so it meets them all."""
    return seed % 7 == 3


def environment(seed: int) -> dict[str, str]:
    return _SETTINGS[seed % len(_SETTINGS)] | (_BACKLOG if has_backlog(seed) else {})
