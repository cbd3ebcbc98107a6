"""Finding the credits, buttons and calls to action that end a line, in a text of any kind.

Only the end of a line can go, and only by rule: there is no page around it to confirm a guess.
"""

import numpy as np

from taojin.models.pages.cues import ADVERT, BUTTON, CALL, DESK, EDITOR, ROLE, SOCIAL, is_one_of, token_set
from taojin.text.analysis.lexicon import Lexicon, longest_match
from taojin.text.kernels.jit import Array, Record, helper, kernel
from taojin.text.kernels.layout import DIGIT, STOP, UNSPACED
from taojin.text.kernels.ragged import row
from taojin.text.kernels.sampling import fetch_tokens
from taojin.text.kernels.tokens import Tokenized, is_word, line_tokens

# In tokens.
_LONGEST_LEFTOVER, _LONGEST_CALL, _LONGEST_ADVERT, _LONGEST_NAMES, _LONGEST_NAME = 70, 36, 6, 14, 4
_END_OF_TEXT = 40
_LINES_AHEAD, _TOKENS_FETCHED = 3, 32

_FOLLOWS_ROLE, _OPENS, _CLOSES = token_set(":|/丨"), token_set("([【〔"), token_set(")]】〕")
_ENDS_QUOTE, _MARKS_UP = token_set('"”’」』'), token_set("\"“‘«„「『'#*-–—+•`>|_")
_DOT, _EXCLAMATION = b".!"


@kernel
def find_leftovers(tokenized: Tokenized, cues: Lexicon) -> Array:
    """Rows of document, start and end. A line that goes altogether is given whole, without its line break."""
    found = [0][:0]
    for document in range(len(tokenized.counts)):
        tokens, lines = row(tokenized.tokens, document), row(tokenized.lines, document)
        number, kept = _next_leftover(tokens, lines, 0, cues)
        adverts = _count_adverts(tokens, lines, cues) if number < len(lines) else 0
        while number < len(lines):
            line = lines[number]
            own = line_tokens(tokens, line)
            if adverts > 1 or not _is_advert(own, cues):
                found.append(document)
                found.append(own[kept]["start"] if kept else line["start"])
                found.append(line["end"])
            number, kept = _next_leftover(tokens, lines, number + 1, cues)
    return np.array(found).reshape(-1, 3)


@helper
def _next_leftover(tokens: Array, lines: Array, first: int, cues: Lexicon) -> tuple[int, int]:
    """The number of its line, or one past the last, and how many of that line's tokens stay."""
    for number in range(first, len(lines)):
        ahead = lines[min(number + _LINES_AHEAD, len(lines) - 1)]["end_token"]  # lines are read backwards
        fetch_tokens(tokens, ahead - _TOKENS_FETCHED + 1, ahead + 1)
        line, own = lines[number], line_tokens(tokens, lines[number])
        following = len(tokens) - line["end_token"]
        is_late = following < _END_OF_TEXT
        # Before a sentence, a line that names a button may be a heading, or an item in a manual.
        is_last = following == 0 or (is_late and tokens[-1]["kind"] != STOP)
        may_be_button = is_last or line["first_token"] == 0
        kept = 0 if _is_advert(own, cues) else _tokens_to_keep(own, may_be_button, is_late, cues)
        if kept < len(own):
            return number, kept
    return len(lines), 0


@helper
def _is_advert(tokens: Array, cues: Lexicon) -> bool:
    if not 0 < len(tokens) <= _LONGEST_ADVERT:
        return False
    labels, length = longest_match(cues, tokens, 0)
    return labels & ADVERT != 0 and length == len(tokens)


@helper
def _count_adverts(tokens: Array, lines: Array, cues: Lexicon) -> int:
    count = 0
    for number in range(len(lines)):
        count += _is_advert(line_tokens(tokens, lines[number]), cues)
    return count


@helper
def _tokens_to_keep(tokens: Array, may_be_button: bool, is_late: bool, cues: Lexicon) -> int:
    """Takes off the line's last sentence, or its end, for as long as that is a leftover."""
    end = len(tokens)
    while end:
        start = _sentence_start(tokens[:end])
        if start >= 0 and _is_leftover(tokens[:end], start, start > 0 or may_be_button, is_late, cues):
            end = start
            continue
        last = tokens[end - 1]
        may_be_names = is_late and last["kind"] != STOP and UNSPACED in (last["kind"], tokens[max(end - 4, 0)]["kind"])
        if not (may_be_names or is_one_of(_CLOSES, last)):
            break
        start = max(end - _LONGEST_CALL, 1)
        while start < end and not (
            _may_open_credit(tokens, start)
            and _is_leftover(tokens[:end], start, is_one_of(_OPENS, tokens[start]), is_late, cues)
        ):
            start += 1
        if start == end:
            break
        end = start
    return end


@helper
def _sentence_start(tokens: Array) -> int:
    """Of the last one, or -1 if it is too long to be a leftover. Closing quotes and brackets end the one before."""
    last_word, first = len(tokens) - 1, max(len(tokens) - _LONGEST_LEFTOVER, 0)
    while last_word > first and not is_word(tokens[np.uint64(last_word)]):
        last_word -= 1
    for index in range(last_word - 1, first - 1, -1):
        stop, after = tokens[np.uint64(index)], tokens[np.uint64(index + 1)]
        if stop["kind"] == STOP and not (stop["hash"] == _DOT and is_word(after) and after["glued"]):
            return index + 1 + _is_closing(after)
    return 0 if first == 0 else -1


@helper
def _is_leftover(tokens: Array, start: int, may_be_button: bool, is_late: bool, cues: Lexicon) -> bool:
    labels, first = _opening_cue(tokens, start, cues)
    if not labels or is_one_of(_ENDS_QUOTE, tokens[-1]):
        return False
    if labels & (ROLE | EDITOR):
        return _is_credits(tokens[first:], is_late, cues)
    if labels & CALL:
        return len(tokens) - start <= _LONGEST_CALL
    return labels & BUTTON != 0 and may_be_button and _is_buttons(tokens[first:], cues)


@helper
def _is_closing(token: Record) -> bool:
    return token["glued"] and (is_one_of(_ENDS_QUOTE, token) or is_one_of(_CLOSES, token))


@helper
def _may_open_credit(tokens: Array, index: int) -> bool:
    token = tokens[np.uint64(index)]
    if token["kind"] == UNSPACED:
        return not token["glued"] or is_one_of(_CLOSES, tokens[np.uint64(index - 1)])
    return is_one_of(_OPENS, token)


@helper
def _opening_cue(tokens: Array, start: int, cues: Lexicon) -> tuple[int, int]:
    """The labels and place of a cue at `start`, or after the symbols there."""
    for index in range(start, min(start + 4, len(tokens))):
        labels = longest_match(cues, tokens, index)[0]
        if labels & (BUTTON | CALL) and index == 0 and is_one_of(_OPENS, tokens[0]):
            return labels & CALL, index  # a line `[edit]` is a prompt or a section, not a link
        # What is quoted, or marked up as a heading or an item, is the author's.
        if labels or is_word(tokens[index]) or is_one_of(_MARKS_UP, tokens[index]):
            return labels, index
    return 0, start


@helper
def _is_buttons(tokens: Array, cues: Lexicon) -> bool:
    """Whether they are all that it says. With a full stop it is an instruction, unless it lists networks."""
    index = networks = others = 0
    while index < len(tokens):
        labels, length = longest_match(cues, tokens, index)
        if not labels & (BUTTON | SOCIAL | CALL):
            others, length = others + (is_word(tokens[index]) and tokens[index]["kind"] != DIGIT), 1
        networks, index = networks + (labels & SOCIAL != 0 and index > 0), index + length
    is_sentence = tokens[-1]["kind"] == STOP and tokens[-1]["hash"] != _EXCLAMATION and is_word(tokens[-2])
    return others <= networks if networks else not (others or is_sentence)


@helper
def _is_credits(tokens: Array, is_late: bool, cues: Lexicon) -> bool:
    """Roles, each with its names. One must be an editor's, and the last names must not be a definition."""
    index, names, roles = 0, -1, 0
    while index < len(tokens):
        labels, length = longest_match(cues, tokens, index)
        index += max(length, 1)
        has_mark = index < len(tokens) and is_one_of(_FOLLOWS_ROLE, tokens[index])
        if labels & (ROLE | EDITOR) and (has_mark or (index < len(tokens) and not tokens[index]["glued"])):
            names, roles = index, roles | (labels if is_late and has_mark else labels & EDITOR)
        elif names < 0:
            return False
    run = longest = 0
    for index in range(names, len(tokens)):
        run = run * tokens[index]["glued"] + 1 if tokens[index]["kind"] == UNSPACED else 0
        longest = max(longest, run)
    is_name = longest <= _LONGEST_NAME - (roles & EDITOR == 0) and tokens[-1]["kind"] != STOP
    return roles & (EDITOR | DESK) != 0 and is_name and len(tokens) - names <= _LONGEST_NAMES
