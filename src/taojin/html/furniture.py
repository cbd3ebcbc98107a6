"""Telling a page's furniture (menus, footers, adverts, comments) by its tags, roles and class names."""

import re
from functools import lru_cache
from typing import Any

CONTENT, HIDDEN, FURNITURE, SUSPECT = range(4)  # a suspect is furniture by its name alone

_TAGS = frozenset(("nav", "footer", "aside", "menu", "figcaption"))
_ROLES = frozenset(("navigation", "banner", "contentinfo", "complementary", "search", "dialog", "alertdialog", "menu"))
_HIDDEN_NAMES = frozenset(
    ("sr-only", "visually-hidden", "screen-reader-text", "headerlink", "linenos", "mw-editsection")
)
_NAMES = frozenset(
    """nav navbar navigation subnav topnav menu menubar megamenu breadcrumb breadcrumbs crumb crumbs toolbar topbar
    masthead footer foot copyright sidebar aside pagination pager toc share sharing social related recommend
    recommended recommendations trending popular promo ad ads advert advertisement sponsor sponsored newsletter
    subscribe subscription signup login cookie cookies consent gdpr popup modal dropdown tooltip comment comments
    commentlist respond disqus byline caption credit meta tags bio signature disclaimer cta btn button""".split()
)
# Names such as `has-sidebar` and `category-social` describe the content.
_DESCRIBES = frozenset("has with no is tag category format type hide show enable enabled disable disabled not".split())
_WORDS = re.compile(r"[a-z]+|[A-Z][a-z]+|[A-Z]+(?![a-z])")
_NOT_SHOWN = re.compile(r"display: ?none|visibility: ?hidden", re.IGNORECASE)


def role_of(element: Any, tag: str) -> int:
    role = FURNITURE if tag in _TAGS else CONTENT
    for name, value in element.items():
        if name == "class" or name == "id":
            found = _role_by_name(value)
        elif name == "role":
            found = FURNITURE if value in _ROLES else CONTENT
        else:
            found = HIDDEN if name == "hidden" or (name == "style" and _NOT_SHOWN.search(value)) else CONTENT
        role = min(role, found) if role and found else role or found
    return role


@lru_cache(maxsize=1 << 14)
def _role_by_name(names: str) -> int:
    for name in names[:500].split():
        if name in _HIDDEN_NAMES:
            return HIDDEN
        words = {word.lower() for word in _WORDS.findall(name)}
        if words & _NAMES and not words & _DESCRIBES and not set(name) & set("[:"):  # nor a utility class
            return SUSPECT
    return CONTENT
