"""Turning a page's MathML, MathJax and KaTeX into LaTeX, in place."""

import re
from itertools import islice
from typing import Any

_WRAPPERS = frozenset(("katex-display", "katex", "mwe-math-element"))
_RENDERINGS = frozenset(f"MathJax{kind}" for kind in ("", "_Preview", "_Display", "_SVG", "_SVG_Display", "_CHTML"))
_MAY_HAVE_MATHS = re.compile(r"<(?:math|script[^<>]{1,80}math/tex|img[^<>]{1,500}class=[\"']?(?:la)?tex\b)")
_DISPLAY_STYLE = re.compile(r"\{\\(?:display|text)style (.*)\}", re.DOTALL)
_MOST_DEPTH = 60

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau"
_SYMBOLS = {
    chr(code): f"\\{name} "
    for code, name in enumerate([*_GREEK.split(), "upsilon", "phi", "chi", "psi", "omega"], 0x3B1)
    if name != "o"
}
_SYMBOLS |= {
    pair[0]: f"\\{pair[1:]} "
    for pair in """
    ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega ±pm ∓mp ×times ÷div ·cdot ⋅cdot ≤leq ≥geq ≠neq
    ≈approx ≡equiv ∼sim ∝propto ∞infty ∂partial ∇nabla ∑sum ∏prod ∫int ∮oint ∈in ∉notin ⊂subset ⊆subseteq ∪cup
    ∩cap ∅emptyset ∀forall ∃exists ¬neg ∧wedge ∨vee →to ←leftarrow ⇒Rightarrow ⇔Leftrightarrow ↦mapsto …ldots
    ⋯cdots ∘circ ⊗otimes ⊕oplus ⊥perp ∠angle ℏhbar ⟨langle ⟩rangle
    """.split()
}
_SYMBOLS |= {"−": "-", "′": "'", "\u2061": "", "\u2062": "", "\u2063": "", "\xa0": " "} | {
    char: f"\\{char}" for char in "{}%#&_$"
}
_TRANSLATION = str.maketrans(_SYMBOLS)
_FUNCTIONS = frozenset(
    "sin cos tan cot sec csc sinh cosh tanh arcsin arccos arctan exp log ln lim max min sup inf det".split()
)
_ACCENTS = {
    "^": "hat",
    "ˆ": "hat",
    "¯": "overline",
    "‾": "overline",
    "\\to ": "vec",
    "~": "tilde",
    "˜": "tilde",
    "˙": "dot",
}
_FORMS = {
    "mfrac": "\\frac{{{0}}}{{{1}}}",
    "mroot": "\\sqrt[{1}]{{{0}}}",
    "msup": "{0}^{{{1}}}",
    "mover": "\\overset{{{1}}}{{{0}}}",
    "msub": "{0}_{{{1}}}",
    "munder": "{0}_{{{1}}}",
    "msubsup": "{0}_{{{1}}}^{{{2}}}",
    "munderover": "{0}_{{{1}}}^{{{2}}}",
}


def formulas_to_latex(page: Any, html: str) -> bool:
    """Whether the page had any."""
    if not _MAY_HAVE_MATHS.search(html):
        return False
    found = [(element, latex) for element in page.iter("math", "script", "img") if (latex := _source(element).strip())]
    if any(element.tag == "script" for element, _ in found):  # its source stands beside what MathJax drew
        for drawn in [element for element in page.iter("span", "div") if _classes(element) & _RENDERINGS]:
            drawn.clear(keep_tail=True)
    for element, latex in found:
        is_displayed = element.get("display") == "block" or "mode=display" in element.get("type", "")
        for outer in list(islice(element.iterancestors(), 4)):  # which also holds the drawn formula
            if outer.tag == "mjx-container" or _classes(outer) & _WRAPPERS:
                element, is_displayed = outer, is_displayed or "katex-display" in _classes(outer)
        element.clear(keep_tail=True)
        element.tag, element.text = ("div", f"$${latex}$$") if is_displayed else ("span", f"${latex}$")
    return bool(found)


def _classes(element: Any) -> set[str]:
    return set(element.get("class", "").split())


def _source(element: Any) -> str:
    if element.tag == "script":
        latex = element.text if element.get("type", "").startswith("math/tex") else ""
    elif element.tag == "img":
        latex = element.get("alt") if _classes(element) & {"latex", "tex"} else ""
    else:
        annotations = (each.text for each in element.iter("annotation") if "tex" in each.get("encoding", "").lower())
        latex = next(annotations, None) or element.get("alttext") or _latex(element, 0)
    latex = re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", latex or "").strip()  # which lxml refuses to store
    return match[1] if (match := _DISPLAY_STYLE.fullmatch(latex)) else latex


def _latex(element: Any, depth: int) -> str:
    """Presentation MathML as LaTeX."""
    tag, children = element.tag, list(element)
    if tag.startswith("annotation") or tag == "mphantom":
        return ""
    if not children or depth > _MOST_DEPTH:
        text = "".join(element.itertext()).strip()
        return (
            f"\\{text} "
            if text in _FUNCTIONS
            else f"\\text{{{text}}}"
            if tag == "mtext" and text
            else text.translate(_TRANSLATION)
        )
    parts = [_latex(child, depth + 1) for child in children]
    if tag == "mover" and parts[-1] in _ACCENTS:
        return f"\\{_ACCENTS[parts[-1]]}{{{parts[0]}}}"
    if tag in _FORMS:
        base = parts[0].strip()
        needs_braces = tag not in ("mfrac", "mroot", "mover") and not re.fullmatch(r".|\\[a-zA-Z]+|\d+|\(.*\)", base)
        return _FORMS[tag].format(
            f"{{{base}}}" if needs_braces else base, *(part.strip() for part in parts[1:]), "", ""
        )
    if tag == "msqrt":
        return f"\\sqrt{{{''.join(parts)}}}"
    if tag == "mfenced":
        return (
            element.get("open", "(").translate(_TRANSLATION)
            + ",".join(parts)
            + element.get("close", ")").translate(_TRANSLATION)
        )
    if tag == "mtable":
        return "\\begin{matrix}" + " \\\\ ".join(parts) + "\\end{matrix}"
    return (" & " if tag == "mtr" else "").join(parts)
