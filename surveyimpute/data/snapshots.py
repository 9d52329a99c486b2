"""Keeping a table apart from the user's own."""

import pandas as pd

_COPIES_ON_WRITE = not pd.__version__.startswith("2.")


def snapshot(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame that no edit of `frame` changes, nor the reverse. From pandas 3 on, it takes no memory until an edit."""
    return frame.copy(deep=not _COPIES_ON_WRITE)
