"""Patterns for the statements that compilers write. One match checks a whole run of them.

Whatever they do not match is read token by token, with the same result. The busiest parts spell
their classes out, which matches a fifth faster but takes longer to compile.
"""

import re

from ptxfit.syntax.declarations import PLAIN_DECLARATOR
from ptxfit.syntax.scanning import NAME
from ptxfit.syntax.tokens import NUMBER

WITHOUT_MODIFIERS = ("bra", "ret", "exit", "trap")
"""Any other opcode in a run has a dot, and no name there is one of these. So a word tells which."""

_BARE_OPCODE = "|".join(WITHOUT_MODIFIERS)
_LETTER = "[A-Za-z0-9_$]"
_GAP = r"[ \t\n]*+"
# No two branches match the same text, or a statement that fails would take exponential time.
_OTHER_NAME = rf"[$_][\w$]++|(?!WARP_SZ|(?:{_BARE_OPCODE})(?![\w$]))[A-Za-z][\w$]*+"
_NAME = rf"(?:%[\w$]++|{_OTHER_NAME})"
_DECIMAL = r"\d++(?![\w$.])"
# From here to _OPERANDS, a blank stands for any number of spaces and tabs.
_ATOM = rf"(?:%[\w$]++(?:\.[xyzw]|)|-?(?:{_DECIMAL}|(?!{_DECIMAL}){NUMBER})|{_OTHER_NAME}|_) "
_VECTOR = rf"\{{ (?:{_ATOM}(?:, (?!\}})|(?=\}}))){{1,512}}\}} "
_COORDINATE = r"(?:%[\w$]++|\d++) "
_ADDRESS = rf"\[ {_NAME} (?:\+ -?\d++ |, \{{ {_COORDINATE}(?:, {_COORDINATE})*\}} |)\] "
_OPERAND = rf"(?:{_ATOM}|{_ADDRESS}|{_VECTOR})(?:\| %[\w$]++ |)"
_OPERANDS = rf"(?:{_OPERAND}(?:, (?!;)|(?=;))){{1,32}}".replace(" ", r"[ \t]*+")
# A shortcut for most instructions.
_USUAL = rf"(?:%{_LETTER}++|0f[0-9A-F]{{8}}|-?[0-9]++|\[%{_LETTER}++(?:\+[0-9]++|)\])"
_USUAL_OPERANDS = rf"{_USUAL}, {_USUAL}(?:;|, {_USUAL}(?:;|, {_USUAL};))|\${_LETTER}++;"
_INSTRUCTION = (
    rf"(?:@!?{_NAME}[ \t]++|)(?:[a-z][a-z0-9_]*+\.[A-Za-z0-9_.:]++|{_BARE_OPCODE})"
    rf"(?:[ \t]++(?:{_USUAL_OPERANDS}|{_OPERANDS};|;)|;)"
)
_POSITION = r"[ \t]++[0-9]++" * 3
_INLINED = rf", function_name \$L__info_string[0-9]++, inlined_at{_POSITION}"
_LOC = rf"\.loc{_POSITION}(?:{_INLINED}|)[ \t]*+\n{_GAP}(?![,\s])"

# A run stays short: the engine keeps state for each turn, and a name may be searched for in it.
# It has no group, which the engine would save at each branch.
STATEMENTS = re.compile(
    rf"(?:{_GAP}(?:{_LOC}(?:{_LOC}){{0,8}}|){_INSTRUCTION}){{1,100}}"
    rf"|{_GAP}(?:(?P<opening>\{{)|(?P<closing>\}})|(?P<declaration>{PLAIN_DECLARATOR};)"
    rf"|(?P<label>{NAME}):(?![ \t]*+:|\s*+\.(?:branchtargets|call))|(?P<loc>{_LOC}))",
    re.ASCII,
)
INLINED = re.compile(_INLINED)
# In a run: the instruction, its guard's negation and name, its opcode and its operands.
IN_A_RUN = re.compile(
    rf"{_GAP}(?:\.loc[^\n]*+{_GAP})*((?:@(!?)([^ \t]++)[ \t]++|)([^ \t;]++)[ \t]*+([^;]*+);)"
)
