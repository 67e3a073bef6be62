"""The public sets' names for groups, in our terms."""

import re

# Codes, such as `asi.chin`, are DynaHate's; the other sets use phrases.
_TARGETS = {
    "asian": r"asians?|asi(?!\.chin)|japanese|koreans?|vietnamese",
    "black": r"blacks?|bla|african.americans?",
    "chinese": r"chinese|chin",
    "jewish": r"jewish|jews?",
    "latino": r"latin[oax]s?|hispanics?",
    "lgbtq": r"lgbt\w*|gays?|lesbians?|bis|bisexuals?|trans|transgender|gendermin",
    "mental_disability": r"mental(ly)?|autistic|autism",
    "mexican": r"mexicans?",
    "middle_east": r"middle.east\w*|arabs?|arabic|syrians?|lebanese|iranians?|iraqis?",
    "muslim": r"muslims?|mus|islam(ic)?",
    "native_american": r"native.americans?",
    "physical_disability": r"physical(ly)?",
    "women": r"wom[ae]n|wom",
    "african": r"africans?(?!.american)|africa|ethiopians?|ethiopia",
    "christian": r"christians?|catholics?",
    "disability": r"^dis|^disabled",
    "immigrant": r"immigrants?|immig|refugees?|ref|asylum|^for$",
    "indigenous": r"indig",
    "mixed_race": r"mixed.race",
    "non_white": r"non.whites?|people of colou?r",
    "traveller": r"trav",
    "working_class": r"wc",
}
_PATTERNS = {group: re.compile(rf"\b(?:{pattern})\b") for group, pattern in _TARGETS.items()}


def target_groups(cell: str) -> list[str]:
    targets = [part.strip(' []"') for part in cell.lower().replace("_", " ").split(",")]
    return [group for group, pattern in _PATTERNS.items() if any(map(pattern.search, targets))]
