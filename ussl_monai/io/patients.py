"""Patient IDs that name nobody."""

import re

# What anonymisers, and scanners with no patient entered, write. Compared without case or punctuation.
_PLACEHOLDER = re.compile(
    r"(anon|anonymous|anonymi[sz]ed|deidentified|removed|redacted|unknown|default|no|empty)?(patient)?(id)?"
    r"|none|null|nan|na|x{3,}"
)


def real_patient(text: str | None) -> str | None:
    """`text`, unless it is blank or a placeholder such as `--` or `Anonymous`."""
    return None if _PLACEHOLDER.fullmatch(re.sub(r"[\W_]", "", text or "").casefold()) else text
