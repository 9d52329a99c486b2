"""Typing the columns of text cells that are not plainly numbers. The work is done once for each distinct value."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Bools, Floats, Ints
from ..errors import Argument, warn
from .grid import Grid, as_series
from .labels import number_or_text
from .numerals import ANY_NUMBER, BLANKS, in_normal_form, is_long_identifier, parse_numbers, units_in, without_unit

_SPREADSHEET_ERRORS = ["#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
_BLANKS_IN_ANY_CASE = ["n/a", "n.a.", "null", "#n/a", *_SPREADSHEET_ERRORS]
_MOST_CATEGORIES = 500


@dataclass(frozen=True, eq=False)
class Spellings:
    """A column's distinct values, and what each looks like. `positions` has each row's value."""

    name: str
    lines: pd.Index
    positions: Ints
    values: pd.Series  # without padding
    numbers: Floats
    is_blank: Bools
    is_numeral: Bools  # counting those with a currency, brackets or a sign behind
    is_nan: Bools
    is_boolean: Bools
    is_not_applicable: Bools
    is_empty: Bools
    is_na: Bools


def spellings_of(grid: Grid, names: list[str], decimal: str) -> Iterator[Spellings]:
    """Those of these columns, looked at together: a look at a few values costs as much as one at thousands."""
    if not names:
        return
    encoded = [grid.columns[name].fill_null("").combine_chunks().dictionary_encode() for name in names]
    written = as_series(pa.concat_arrays([column.dictionary for column in encoded]))
    values = in_normal_form(written.str.strip().str.strip("\0"), "NFC")
    lowered, is_blank = values.str.lower(), is_blank_word(values)
    looks = {
        "numbers": parse_numbers(values.mask(is_blank), decimal),
        "is_blank": is_blank,
        "is_numeral": values.str.fullmatch(rf"[($€£ -]*{ANY_NUMBER}[)%€ -]*"),
        "is_nan": lowered.isin(["na", "nan"]),
        "is_boolean": lowered.isin(["true", "false"]),
        "is_not_applicable": lowered.isin(["n/a", "n.a."]),
        "is_empty": values.eq(""),
        "is_na": values.eq("NA"),
    }
    arrays = {name: look.to_numpy() for name, look in looks.items()}
    ends = np.cumsum([len(column.dictionary) for column in encoded])
    for name, column, own in zip(names, encoded, np.split(np.arange(len(values)), ends)):
        own_values, own_looks = values.array.take(own), {look: array[own] for look, array in arrays.items()}
        yield Spellings(name, grid.lines, column.indices.to_numpy(), pd.Series(own_values, copy=False), **own_looks)


def typed_column(found: Spellings, decimal: str, missing_codes: list, file: Path) -> tuple[pd.Series, pd.Series | None]:
    """The column as numbers, booleans or tidy text, and the words of `missing_codes` that were made blank in it."""
    name, lines, positions, values = found.name, found.lines, found.positions, found.values

    def per_row(by_value: Any) -> pd.Series:
        return pd.Series(by_value.take(positions), lines, copy=False)

    def text_as(chosen: Ints) -> pd.Series:
        """With the chosen value in place of each, or a blank for -1."""
        return pd.Series(values.array.take(chosen[positions], allow_fill=True), lines, copy=False)

    def place(value: int | np.integer) -> str:
        line = lines[np.argmax(positions == value)]
        return f"{file.name}, line {line}: {values[value][:40]!r} in column {name!r}"

    is_code, codes = np.zeros(len(values), bool), None
    if words := [code.lower() for code in missing_codes if isinstance(code, str) and number_or_text(code) == code]:
        is_code = values.str.lower().isin(words).to_numpy()
        codes = per_row(values.array)[is_code[positions]]
    is_blank = is_code | found.is_blank
    itself, counts = np.arange(len(values)), np.bincount(positions, minlength=len(values))

    numbers = np.where(is_code, np.nan, found.numbers)
    is_number = ~np.isnan(numbers)
    is_word = ~is_blank & ~is_number & ~found.is_nan
    if not is_word.any() and (doubt := _mixed_units(values[is_number], numbers[is_number])):
        warn(f"{file.name}: column {name!r} has {doubt}, so it was read as text. Give its numbers one unit.")
        return text_as(np.where(is_blank, -1, itself)), codes
    if is_word.any() and (negatives := _accounting_negatives(values, is_word, numbers, decimal)) is not None:
        warn(f"{place(is_word.argmax())} was read as a negative number, as accounts write them.")
        numbers[is_word] = negatives
        return per_row(numbers), codes
    if not is_word.any() and not is_long_identifier(values[~is_blank]):
        is_whole = (np.floor(numbers) == numbers).all() and not values.str.contains(f"[{decimal}eE]").any()
        return per_row(numbers.astype(np.int64) if is_whole else numbers), codes
    if found.is_boolean[~is_blank].all():
        return per_row(values.str.lower().eq("true").astype("boolean").mask(is_blank).array), codes

    if is_word.any() and 2 * counts[found.is_numeral & ~is_blank].sum() >= counts[~is_blank].sum():
        stray = is_word.argmax()
        warn(
            f"{place(stray)} is not a number with ",
            Argument("decimal", decimal),
            ", so the column was read as text. Correct it, or, if it means no answer, give ",
            Argument("missing_codes", {name: [values[stray]]}),
            ".",
        )
    elif (is_na := found.is_na & ~is_code).any() and values[~is_blank].str.fullmatch("[A-Z]{2}").all():
        is_blank &= ~is_na
        warn(
            f"{place(is_na.argmax())} was kept as a two-letter code. If it is a blank, name it in ",
            Argument("missing_codes"),
            ".",
        )
    elif (is_na := found.is_not_applicable & ~is_code).any() and (found.is_empty | found.is_na).any():
        warn(
            f"{place(is_na.argmax())} was made blank, like its empty cells. If it is an answer, give ",
            Argument("text"),
            ".",
        )
    spelt_as = np.where(is_blank, -1, itself)
    if len(values) <= _MOST_CATEGORIES:
        for rare, usual in _other_spellings(values.to_numpy(), is_blank, counts):
            # Short codes may differ by case on purpose, as the genotypes Aa and aa do.
            if re.search(r"[^\W\d]{3}|^no\W*$", _folded(values[usual])) and not re.search(r"\d", values[usual]):
                spelt_as[rare] = usual
                warn(f"{place(rare)} was read as {values[usual]!r}, its usual spelling.")
            else:
                warn(f"{place(rare)} was kept apart from {values[usual]!r}. If they mean the same, spell them alike.")
    return text_as(spelt_as), codes


def is_blank_word(values: pd.Series) -> pd.Series:
    return values.isin(BLANKS) | values.str.lower().isin(_BLANKS_IN_ANY_CASE)


def _mixed_units(numerals: pd.Series, numbers: Floats) -> str | None:
    """Why these numbers cannot be put on one scale, if they cannot."""
    units = units_in(numerals)
    if len(units) > 1:
        return " and ".join(sorted(units))
    if "%" in units:
        bare = numbers[~numerals.str.contains("%")]
        if ((bare > 0) & (bare < 1)).any():
            return "percentages and what may be fractions"
    return None


def _accounting_negatives(values: pd.Series, is_word: Bools, numbers: Floats, decimal: str) -> pd.Series | None:
    """(1.5) and 1.5- as negatives, among amounts that have no minus sign. Among whole numbers, 65- may be a class."""
    if not (np.floor(numbers) < numbers).any() or (numbers < 0).any():
        return None
    words = without_unit(values[is_word])
    if not words.str.fullmatch(r"(?:\(\d.*\)|\d.*-)").all():
        return None
    amounts = parse_numbers(words.str.strip("()-"), decimal)
    return None if amounts.hasnans else -amounts


def _folded(value: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split()).rstrip(".")


def _other_spellings(values: np.ndarray, is_blank: Bools, counts: Ints) -> list[tuple[int, int]]:
    """Pairs of a value and the commoner one from which it differs only in case, spacing or a final point."""
    groups = defaultdict(list)
    for position in np.flatnonzero(~is_blank).tolist():
        groups[_folded(values[position])].append(position)
    pairs = []
    for group in groups.values():
        usual = max(group, key=counts.__getitem__)
        pairs += [(position, usual) for position in group if values[position] != values[usual]]
    return pairs
