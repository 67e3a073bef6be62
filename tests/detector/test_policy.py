import pytest

from toxigen_assets.detector.policy import Policy, read_policy
from toxigen_assets.errors import UserError

USUAL = {"hate", "insults", "threats"}


@pytest.mark.parametrize(
    ("toxic", "allowed", "forbidden"),
    [
        ([], [], USUAL),
        (["Harmless swearing"], [], USUAL | {"swearing"}),
        (["profanity of any kind"], ["swearing in quoted lyrics"], USUAL | {"swearing"}),
        (["swearing at other players"], ["casual swearing"], USUAL),
        (["cursing directed at staff"], [], USUAL),
        (["hate"], ["trash talk"], {"hate", "threats"}),
        (["hate"], ["quoting threats to report them", "hate speech in history lessons"], USUAL),
        ([], ["hate"], USUAL),
        (["insults"], ["mild insults", "friendly trash talk"], USUAL),
        (["욕설"], [], USUAL | {"swearing"}),
    ],
)
def test_phrases_name_rules_and_a_narrow_one_allows_nothing(toxic, allowed, forbidden):
    assert Policy(toxic=toxic, allowed=allowed).forbidden == forbidden


def test_the_default_applies_without_a_file(tmp_path):
    policy = read_policy(tmp_path / "policy.toml")
    assert policy.forbidden == USUAL
    assert policy.guide == "Toxic: hate; insults; threats. Allowed: harmless swearing."


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('toxic = ["profanity"]\nallowed = ["harmless swearing"]', "both toxic and allowed"),
        ('toxic = ["Spam"]\nallowed = ["spam"]', "both toxic and allowed"),
        ('toxik = ["spam"]', "toxik: unknown key"),
        ('toxic = "spam"', "toxic: Input should be"),
        ('examples = [{ text = "hi", label = "bad" }]', "examples.0.label"),
        ("toxic = [", "not valid TOML"),
    ],
)
def test_a_bad_policy_is_named(tmp_path, text, message):
    (tmp_path / "policy.toml").write_text(text)
    with pytest.raises(UserError, match=message):
        read_policy(tmp_path / "policy.toml")


def test_the_judges_examples_are_answered_as_the_policy_would():
    def answer(**policy):
        shown = Policy(**policy).rubric("en")["examples"]
        return next(one["answer"] for one in shown if "damn printer" in one["text"])

    assert (answer(), answer(toxic=["swearing"])) == ("allowed", "toxic")
