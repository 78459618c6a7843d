"""What people write beside a row that sums up others."""

import re

_SUM = r"total(s|es?)?|totaal|sum(s|a|me)?|somme|(ins)?gesamt(ergebnis|summe)?|overall"
_MEAN = r"means?|averages?|avg|mittelwert|durchschnitt|moyenne|promedio|gemiddelde"
_OTHER = r"median|variance|standardabweichung|(standard |std?\.? ?)(dev\.?|deviation|error)"

# A whole cell.
TOTAL = re.compile(rf"(?i)^((grand|column) |sub-?)?({_SUM})[.:]?$")
STATISTIC = re.compile(rf"(?i)^((grand|column) )?({_MEAN}|{_OTHER})[.:]?$")
# These may as well be a name, a state or a category.
MAYBE_STATISTIC = re.compile(r"(?i)^(n|count|s\.?d|sem?|std|var|(min|max)(imum)?)[.:]?$")

# Part of a cell, as in `East Total`.
NAMES_A_SUM = r"(?i)\b(sub-?)?total[es]?\b|summe\b|ergebnis\b|gesamt\b"
NAMES_A_MEAN = rf"(?i)\b({_MEAN})\b"

SURE_LABEL = f"{TOTAL.pattern}|{STATISTIC.pattern}"
ANY_LABEL = "|".join(
    [SURE_LABEL, MAYBE_STATISTIC.pattern, "^(all|media|mittel|Σ)$", NAMES_A_SUM, NAMES_A_MEAN]
)
