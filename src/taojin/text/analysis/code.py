"""Finding code and formulas, so that edits spare them and rules do not count them against the prose."""

import numpy as np

from taojin.text.analysis.word_tables import HTML_TAGS, entry, find_entry, is_listed, prefixes, word_end
from taojin.text.kernels.characters import byte_at, byte_set, is_ascii_letter, is_blank, is_digit, literal, starts_with
from taojin.text.kernels.jit import Array, helper, kernel
from taojin.text.kernels.ragged import Arena, Ragged, row
from taojin.text.kernels.rewrite import mark, no_marks
from taojin.text.kernels.vector import WIDTH, bit_length, count_bits, finder, line_end, lowest_bit, masker

# Marks. MARKUP is a row of a Markdown table, or a line of HTML that may be either an example or a leftover.
PROSE, CODE, MARKUP = 0, 1, 2

_NEWLINE, _BACKSLASH, _BACKTICK, _DOLLAR, _TILDE, _PIPE = b"\n\\`$~|"
_LESS, _GREATER, _SEMICOLON, _COLON, _AMPERSAND, _EQUALS, _OPEN, _UNDERSCORE = b"<>;:&=(_"


_OPENERS = prefixes("```", "~~~", "<pre>", "<pre ", "<code>", "<code ", "<math", "$$", "\\[", "\\(", "\\begin{")
_CLOSERS = prefixes("```", "~~~", "</pre>", "</pre>", "</code>", "</code>", "</math>", "$$", "\\]", "\\)", "\\end{")
_FENCES, _FIRST_FORMULA, _DELIMITERS = 2, 7, len(_OPENERS)
_LONGEST_FORMULA, _LONGEST_INLINE = 4000, 300
_next_opener = finder(b"`~<$\\")

_STATEMENTS = prefixes(">>> ", "#include", "#define ", "#!/", "// ", "/* ", "/**", "<?", "sudo ", "pip install ")
_BLOCK_HEADS = prefixes("def ", "class ", "if ", "elif ", "else:", "for ", "while ", "try:", "except", "with ")
_DEFINITIONS = 2
_IMPORT, _FROM, _PROMPT = literal("import "), literal("from "), literal("$ ")
_STARTS_STATEMENT = np.isin(np.arange(256), [*_STATEMENTS[:, 1], *_BLOCK_HEADS[:, 1], *b"if$"])
_SYNTAX = b"{}(=;\\"
_next_syntax, _syntax_mask, _newline_mask = finder(_SYNTAX), masker(_SYNTAX), masker(b"\n")
_opening_mask = masker([*np.flatnonzero(_STARTS_STATEMENT).tolist(), *b"<|"])
_blank_mask = masker(b" \t\r")
_operator_mask = masker(b"{}[]()=;_^*+<>|&\\/")
_CLOSES_CODE = byte_set("{}[]();,\"'*/")
_ENDS_CODE = byte_set("{}")
_ENDS_PROSE = byte_set(".?!")

# What a line looks like.
_TEXT, _BLANK, _STATEMENT, _FRAGMENT, _TAGS = range(5)


def find_code(texts: Ragged, arena: Arena | None = None) -> Ragged:
    """A mark for each byte: PROSE, CODE or MARKUP."""
    marks = no_marks(texts, arena)
    _find_code(texts, marks)
    return marks


@kernel
def spare_code(marks: Ragged, code: Ragged) -> None:
    """Clear the marks on code and formulas."""
    for document in range(len(marks.starts)):
        values, kinds = row(marks, document), row(code, document)
        for index in range(len(values)):
            values[index] *= kinds[index] != CODE


@kernel
def _find_code(texts: Ragged, marks: Ragged) -> None:
    next_closers = np.zeros(_DELIMITERS, np.int64)
    for document in range(len(texts.starts)):
        _mark_code_lines(row(texts, document), row(marks, document))
        mark(next_closers, 0, _DELIMITERS, 0)
        _mark_delimited(row(texts, document), row(marks, document), next_closers)


@helper
def _mark_delimited(text: Array, marks: Array, next_closers: Array) -> None:
    index = _next_opener(text, 0)
    while index < len(text):
        end = _delimited_end(text, index, next_closers)
        mark(marks, index, end, CODE)
        index = _next_opener(text, max(end, index + 1))


@helper
def _delimited_end(text: Array, start: int, next_closers: Array) -> int:
    """The end of the fenced block, element or formula that opens at `start`; `start` if none does."""
    pair = find_entry(text, start, _OPENERS)
    if pair < 0:
        return _inline_end(text, start) if text[start] == _BACKTICK or text[start] == _DOLLAR else start
    body, closer = start + len(entry(_OPENERS, pair)), entry(_CLOSERS, pair)
    if pair < _FENCES and start > 0 and text[start - 1] == text[start]:
        return start
    if text[start] == _TILDE and not _is_tilde_fence(text, start, body):
        return start
    while pair < _FENCES and body < len(text) and text[body] == text[start]:
        body += 1
    # Remembering each next closer keeps a text full of openers linear.
    end = max(next_closers[pair], body)
    while end < len(text) and not starts_with(text, end, closer):
        end = _next_opener(text, end + 1)
    next_closers[pair] = end
    if end == len(text) or (pair >= _FIRST_FORMULA and end - body > _LONGEST_FORMULA):
        return start
    if text[start] == _DOLLAR and (end == body or text[body] == _DOLLAR or not _count_operators(text[body:end])):
        return start  # a price range, as in restaurant guides
    end += len(closer)
    while pair < _FENCES and end < len(text) and text[end] == text[start]:
        end += 1
    return _environment_end(text, end) if pair == _DELIMITERS - 1 else end


@helper
def _is_tilde_fence(text: Array, start: int, body: int) -> bool:
    """Other runs of tildes are decoration."""
    at_line_start = start == 0 or text[start - 1] == _NEWLINE
    return at_line_start and body < len(text) and (text[body] == _NEWLINE or is_ascii_letter(text[body]))


@helper
def _environment_end(text: Array, index: int) -> int:
    while index < len(text) and (is_ascii_letter(text[index]) or text[index] == 0x2A):
        index += 1
    return index + (index < len(text) and text[index] == 0x7D)


@helper
def _count_operators(text: Array) -> int:
    count = 0
    for index in range(0, len(text), WIDTH):
        count += count_bits(_operator_mask(text, index))
    return count


@helper
def _inline_end(text: Array, start: int) -> int:
    """The end of `code` or $maths$ within one line; `start` for a price or a quotation mark."""
    end, limit = start + 1, min(len(text), start + _LONGEST_INLINE)
    while end < limit and text[end] != text[start] and text[end] != _NEWLINE:
        end += 1
    if end == limit or end == start + 1 or text[end] == _NEWLINE:
        return start
    if is_blank(text[start + 1]) or is_blank(text[end - 1]):
        return start
    if text[start] == _BACKTICK:
        return start if start > 0 and is_ascii_letter(text[start - 1]) else end + 1
    return start if end + 1 < len(text) and is_digit(text[end + 1]) else end + 1


@helper
def _mark_code_lines(text: Array, marks: Array) -> None:
    """Mark unfenced code: statements, and the indented or bracket lines that go on from them."""
    start, code_end, code_indent = _next_possible_line(text, 0), 0, 0
    in_code = in_definition = False
    while start < len(text):
        end = line_end(text, start)
        first, last = start, end
        while first < last and is_blank(byte_at(text, first)):
            first += 1
        while first < last and is_blank(byte_at(text, last - 1)):
            last -= 1
        look = _classify(text[first:last])
        indent = first - start
        may_be_code = in_definition or not _ENDS_PROSE[text[last - 1]]  # a definition holds its docstring
        continues = in_code and (look == _FRAGMENT or (indent > code_indent and may_be_code))
        if look == _STATEMENT or (look != _BLANK and continues):
            mark(marks, code_end if in_code else start, min(end + 1, len(text)), CODE)
            code_indent = min(indent, code_indent) if in_code else indent
            in_code, code_end = True, end
            in_definition |= 0 <= find_entry(text, first, _BLOCK_HEADS) < _DEFINITIONS
        elif look != _BLANK:
            in_code = in_definition = False
            if look == _TAGS:
                mark(marks, start, min(end + 1, len(text)), MARKUP)
        start = end + 1 if in_code else _next_possible_line(text, end + 1)


@helper
def _next_possible_line(text: Array, start: int) -> int:
    """The start of the next line that may be a statement or tags. Most lines of prose need no closer look."""
    opens_line = in_indent = 1
    for index in range(start, len(text), WIDTH):
        starts = _newline_mask(text, index) << 1 | opens_line
        # The sum carries each start across the line's indentation.
        firsts = (starts | in_indent) + _blank_mask(text, index)
        signs, in_indent = _syntax_mask(text, index) | firsts & _opening_mask(text, index), firsts >> WIDTH
        passed = starts & (2 << lowest_bit(signs | 1 << WIDTH - 1)) - 1
        start, opens_line = index + bit_length(passed) - 1 if passed else start, starts >> WIDTH
        if signs:
            return start
    return len(text)


@helper
def _classify(line: Array) -> int:
    if len(line) == 0:
        return _BLANK
    if (line[0] == _LESS and line[-1] == _GREATER) or (line[0] == line[-1] == _PIPE and len(line) > 4):
        return _TAGS
    if _STARTS_STATEMENT[line[0]] and _has_statement_head(line):
        return _STATEMENT
    if _ENDS_PROSE[line[-1]] or (len(line) > 4 and _next_syntax(line, 0) == len(line)):
        return _TEXT
    operators = _count_operators(line)
    if operators and (_ENDS_CODE[line[-1]] or operators * 25 >= len(line)) and _has_code_syntax(line, operators):
        return _STATEMENT
    return _FRAGMENT if _CLOSES_CODE[line[0]] and _CLOSES_CODE[line[-1]] and len(line) <= 4 else _TEXT


@helper
def _has_statement_head(line: Array) -> bool:
    if find_entry(line, 0, _STATEMENTS) >= 0:
        return True
    if starts_with(line, 0, _PROMPT):
        return len(line) > 3 and is_ascii_letter(line[2])
    if line[-1] == _COLON and len(line) < 100:
        return find_entry(line, 0, _BLOCK_HEADS) >= 0
    if len(line) < 80 and not _ENDS_PROSE[line[-1]] and starts_with(line, 0, _FROM):
        for index in range(len(line)):
            if starts_with(line, index, _IMPORT):
                return True
    return len(line) < 50 and starts_with(line, 0, _IMPORT)


@helper
def _has_code_syntax(line: Array, operators: int) -> bool:
    """Whether a line that is rich in operators uses them as code or LaTeX does."""
    calls = assignments = commands = tags = wide = spaces = links = quotes = 0
    for index in range(len(line)):
        byte, before, after = line[index], line[max(index - 1, 0)], line[min(index + 1, len(line) - 1)]
        calls += byte == _OPEN and index > 0 and (is_ascii_letter(before) or before == _UNDERSCORE)
        assignments += byte == _EQUALS and before != _EQUALS and after != _EQUALS
        commands += byte == _BACKSLASH and is_ascii_letter(after) and not is_ascii_letter(before) and before != _COLON
        quotes += byte == 0x22 or (byte == 0x27 and not (is_ascii_letter(before) and is_ascii_letter(after)))
        if (byte == _LESS or byte == _AMPERSAND) and not (quotes % 2 and calls + assignments):  # not in a string
            tags += opens_tag(line, index) if byte == _LESS else entity_end(line, index) >= 0
        links += byte == 0x2F and before == _COLON
        wide += byte >= 0x80
        spaces += byte == 0x20
    if tags or wide * 2 > len(line):
        return False
    if _ENDS_CODE[line[-1]] or (line[-1] == _SEMICOLON and (calls or assignments or spaces < 3)):
        return True
    evidence = calls + commands + (0 if links else assignments)
    return evidence > 0 and spaces <= 2 * operators + 1 and wide * 5 <= len(line)


@helper
def opens_tag(line: Array, start: int) -> bool:
    """A closing tag, or one of HTML's with an attribute."""
    name_end = word_end(line, start + 1)
    if name_end + 1 >= len(line) or name_end == start + 1:
        return name_end < len(line) and line[name_end] == 0x2F
    equals = word_end(line, name_end + 1)
    has_attribute = line[name_end] == 0x20 and name_end + 1 < equals < len(line) and line[equals] == _EQUALS
    return has_attribute and is_listed(line[start + 1 : name_end], HTML_TAGS, True)


@helper
def entity_end(line: Array, start: int) -> int:
    """After the name and semicolon that follow `start`, or -1."""
    end = start + 1
    while end < min(len(line), start + 32) and (is_ascii_letter(line[end]) or is_digit(line[end]) or line[end] == 0x23):
        end += 1
    return end + 1 if start + 2 < end < len(line) and line[end] == _SEMICOLON else -1
