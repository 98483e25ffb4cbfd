"""Settings that send a case's few rows down the paths that large changes and tables take."""

_SETTINGS: tuple[dict[str, str], ...] = (
    {},
    {"FRESHET_TEST_MIRROR_BYTES": "100000000"},  # every table is mirrored, and buries its rows
    {"FRESHET_TEST_HELD_BYTES": "0"},  # everything in SQL
    {"FRESHET_TEST_HELD_BYTES": "4000"},  # memory runs out in the middle of a refresh
    {"FRESHET_TEST_MIRROR_BYTES": "100000"},  # there is room for only a few mirrors
)


def environment(seed: int) -> dict[str, str]:
    return _SETTINGS[seed % len(_SETTINGS)]
