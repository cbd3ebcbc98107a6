"""The rater: a table with a short vector for each key, pooled, then small networks.

Each *lane* of the vectors was fitted to one question, such as whether a text is an advert. The networks weigh the lanes
with the measures of `reading.py` and with the *setting*: what the steps know of the text, such as its language.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from taojin.models.classifier import sigmoid
from taojin.models.files import SHIPPED, is_power_of_two, loading, require
from taojin.models.rater.reading import MEASURES, Room, new_room, read
from taojin.text.kernels.jit import Array, helper, kernel
from taojin.text.kernels.ragged import Ragged, row, rows_of
from taojin.text.kernels.tokens import Tokenized

LANES = ("grade", "sound", "order", "worth", "advert", "vice", "abuse", "web")
# A row of the table is 64 bits: a signed number for each lane, then a byte that tells its key from others.
LANE_BITS = 7
CHECK_SHIFT = LANE_BITS * len(LANES)
# The groups of languages. The last holds all those without graded examples.
ENGLISH, CHINESE, GRADED, UNGRADED = range(GROUPS := 4)
GRADED_LANGUAGES = ("ara", "deu", "fra", "ind", "ita", "jpn", "kor", "pol", "por", "rus", "spa", "tha", "tur", "vie")
# The quality network's inputs: the lanes, the shares of known words and pairs, the measures, then the setting.
FIRST_MEASURE = len(LANES) + 2
FIRST_SETTING = FIRST_MEASURE + MEASURES
# Its verdicts, as logits. A text is SOUND if no junk, ORDERED if not shuffled, spun or a list of keywords, GOOD if fair
# prose at least, and EXCELLENT if it teaches. SHAPELY is SOUND as told from the measures alone.
SOUND, ORDERED, GOOD, EXCELLENT, SHAPELY = range(VERDICTS := 5)
_WORTH_OF_GOOD, _SURE_MARGIN = 0.5, 0.25
_HELP_OF_GOOD, _LENIENCE = 0.3, 1.3
_LANE_COUNT = len(LANES)


class Network(NamedTuple):
    """One hidden layer. The last row of each layer holds its biases."""

    first: Array
    second: Array
    spans: Array  # for each output, where the hidden units that feed it start and end

    @classmethod
    def of(cls, first: Array, second: Array) -> "Network":
        feeding = [np.flatnonzero(weights[:-1]) for weights in second.T]
        return cls(first, second, np.array([(units[0], units[-1] + 1) for units in feeding], np.uint64))


class Ratings(NamedTuple):
    setting: Array
    lanes: Array
    verdicts: Array

    def take(self, rows: Array) -> "Ratings":
        return Ratings(*(rows_of(each, rows) for each in self))


@dataclass(frozen=True)
class Rater:
    table: Array
    scales: Array  # of the lanes
    quality: Network
    harm: Network
    limits: Array  # for each group of languages, the verdicts SOUND and ORDERED that score 0.5

    def arrays(self) -> dict[str, Array]:
        networks = {name: getattr(self, name) for name in ("quality", "harm")}
        layers = {f"{name}_{at}": layer for name, network in networks.items() for at, layer in enumerate(network[:2])}
        return {"table": self.table, "scales": self.scales, "limits": self.limits, **layers}

    def rate(self, texts: Ragged, text: Tokenized, setting: Array) -> Ratings:
        require(FIRST_SETTING + setting.shape[1] + 1 == len(self.quality.first), "inputs")
        found = Ratings(setting, *(np.empty((len(setting), size), np.float32) for size in (len(LANES), VERDICTS)))
        _rate(texts, text, self.table, self.scales, self.quality, new_room(), found)
        return found


@cache
def shipped_rater() -> Rater:
    with loading(SHIPPED / "rater.npz", "rater") as (_, arrays):
        require(is_power_of_two(len(arrays["table"])), "weights")
        quality, harm = (Network.of(arrays[f"{name}_0"], arrays[f"{name}_1"]) for name in ("quality", "harm"))
        return Rater(arrays["table"], arrays["scales"], quality, harm, arrays["limits"])


def leniently(verdicts: Array, lanes: Array) -> Array:
    """SOUND and ORDERED, to compare with the limits.

    All the junk that the model has seen is from the web, so the less a text is like a web page, the more it takes.
    """
    sound = verdicts[:, SOUND] + _HELP_OF_GOOD * verdicts[:, GOOD] - _LENIENCE * lanes[:, LANES.index("web")]
    return np.column_stack([sound, verdicts[:, ORDERED]])


def quality_scores(verdicts: Array, lanes: Array, limits: Array) -> Array:
    """Junk scores below 0.5. Above that, fair prose outranks poor, and what teaches outranks both."""
    margin = np.minimum(*(leniently(verdicts, lanes) - limits).T)
    worth = sigmoid(verdicts[:, GOOD]) * (_WORTH_OF_GOOD + (1 - _WORTH_OF_GOOD) * sigmoid(verdicts[:, EXCELLENT]))
    # The score rises from 0.5 without a jump, so that any limit on it makes sense.
    return np.where(margin < 0, sigmoid(margin), 0.5 + 0.5 * worth * np.minimum(margin / _SURE_MARGIN, 1))


@helper
def pooling_weight(keys: int) -> float:
    """Between a sum and a mean: a long text gives more evidence than a short one, but not in proportion."""
    return 2 * (keys + 10.0) ** -0.6


@kernel
def outputs_of(network: Network, inputs: Array) -> Array:
    """A row at a time, since a matrix library rounds a row according to its place among the others."""
    outputs = np.empty((len(inputs), network.second.shape[1]), np.float32)
    columns, hidden = np.empty(len(network.first), np.uint32), np.empty(network.first.shape[1], np.float32)
    for document in range(len(inputs)):
        _forward(network, inputs[document], columns, hidden, outputs[document])
    return outputs


@kernel
def _rate(
    texts: Ragged,
    text: Tokenized,
    table: Array,
    scales: Array,
    quality: Network,
    room: Room,
    found: Ratings,
) -> None:
    inputs, hidden = np.zeros(len(quality.first) - 1, np.float32), np.zeros(quality.first.shape[1], np.float32)
    measures, columns = inputs[FIRST_MEASURE:FIRST_SETTING], np.empty(len(inputs), np.uint32)
    entries = np.empty(len(room.words) + len(room.pairs), np.int64)
    for at in range(len(found.setting)):
        words, pairs = read(
            row(texts, at), row(text.tokens, at), row(text.lines, at), text.counts[at], table, room, measures
        )
        inputs[_LANE_COUNT] = _look_up(table, room.words[:words], entries) / max(words, 1)
        inputs[_LANE_COUNT + 1] = _look_up(table, room.pairs[:pairs], entries[words:]) / max(pairs, 1)
        weight = pooling_weight(words + pairs)
        for lane in range(_LANE_COUNT):
            total = _lane_sum(entries[: words + pairs], lane)
            inputs[lane] = found.lanes[at, lane] = total * scales[lane] * weight
        for column in range(found.setting.shape[1]):
            inputs[FIRST_SETTING + column] = found.setting[at, column]
        _forward(quality, inputs, columns, hidden, found.verdicts[at])


@helper
def _look_up(table: Array, keys: Array, entries: Array) -> int:
    """Fills `entries` with each key's row, or with 0 if it has none. Returns how many have one."""
    # Nothing in the first loop waits for a row, so that the cache misses overlap.
    for index in range(len(keys)):
        entries[index] = table[np.uint64(keys[index] & len(table) - 1)]
    known = 0
    for index in range(len(keys)):
        is_known = (entries[index] >> CHECK_SHIFT) == (keys[index] >> CHECK_SHIFT | 1)
        entries[index], known = entries[index] * is_known, known + is_known
    return known


@helper
def _lane_sum(entries: Array, lane: int) -> int:
    total = 0
    for index in range(len(entries)):
        total += entries[index] << 64 - LANE_BITS * (lane + 1) >> 64 - LANE_BITS
    return total


@helper
def _forward(network: Network, inputs: Array, columns: Array, hidden: Array, outputs: Array) -> None:
    """Most inputs are 0, and `columns` is room for the others. Taking four at a time saves loads and stores."""
    first, second, count = network.first, network.second, 0
    for column in range(len(inputs)):
        columns[np.uint64(count)], count = column, count + (inputs[column] != 0)
    for unit in range(len(hidden)):
        hidden[unit] = first[len(inputs), unit]
    for at in range(0, count - 3, 4):
        a, b, c, d = columns[at], columns[at + 1], columns[at + 2], columns[at + 3]
        w, x, y, z = inputs[a], inputs[b], inputs[c], inputs[d]
        for unit in range(len(hidden)):
            hidden[unit] += (w * first[a, unit] + x * first[b, unit]) + (y * first[c, unit] + z * first[d, unit])
    for at in range(count - count % 4, count):
        a, w = columns[at], inputs[columns[at]]
        for unit in range(len(hidden)):
            hidden[unit] += w * first[a, unit]
    for output in range(len(outputs)):
        total = second[len(hidden), output]
        for unit in range(network.spans[output, 0], network.spans[output, 1]):
            total += max(hidden[unit], np.float32(0)) * second[unit, output]
        outputs[output] = total
