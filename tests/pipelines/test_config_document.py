import math

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gluonaug.pipelines.config import document
from gluonaug.pipelines.errors import ConfigError


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001),
        ("1E3", 1000.0),
        ("-.5", -0.5),
        ("010", 10),
        ("1_000", 1000),
        ("0xFF", 255),
        ("-.inf", -math.inf),
        ("True", True),
        ("no", False),
        ("~", None),
        ("4:3", "4:3"),
        ("2024-01-02", "2024-01-02"),
        ("'12'", "12"),
        ("'(a'", "(a"),
    ],
)
def test_scalars_mean_what_they_look_like(text, value):
    found = document.parse(f"p: {text}", "a.yaml").data["p"]
    assert (found, type(found)) == (value, type(value))


def test_anchors_and_merges():
    text = "a: &base {x: 1, y: 2}\nb: *base\nc: {<<: *base, y: 3}\nd: {<<: [{x: 5}, *base]}"
    assert document.parse(text, "a.yaml").data == yaml.safe_load(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", r"3: 'a' is given twice, here and on line 1"),
        ("a:\n  - {p: 1,\n     p: 2}", r"3: 'p' is given twice"),
        ("a: 1\nb: !!python/tuple [1, 2]", r"2: the tag '!!python/tuple' is not allowed"),
        ("a:\n\t- b", r"2: .*Indent with spaces"),
        ("a:\n  - b: {c: 1\n  - d\n", r"2: .*expected ',' or '}'"),
        ("a:\n    - b\n  - c\n", r"3: this line is not indented"),
        ("a: 1\nb: {size:224}", r"2: .*a colon and a space"),
        ("a: 1\nb: {size=224}", r"2: .*a colon and a space"),
        ("a: 1\nb: {size: (224, 224)}", r"2: .*square brackets"),
        ("a: 1\nb: *nowhere", r"2: found undefined alias"),
        ("a: 1\n---\nb: 2", r"\d: .*one pipeline"),
        ("a: 1\n[b]: 2", r"2: a key must be a name"),
        ("a: 1\n<<: 2", r"2: `<<` merges mappings only"),
        ("a: 1\nb:\xa02\nc: 3", r"2: .*no-break space"),
        ("a: 1\nb: \x00", r"2: .*U\+0000"),
        ('a: 1\nb: "\\UFFFFFFFF"', r"2: .*escape"),
    ],
)
def test_mistakes_name_their_line(text, message):
    with pytest.raises(ConfigError, match=r"^a\.yaml:" + message):
        document.parse(text, "a.yaml")


def test_a_python_tag_runs_nothing(tmp_path):
    with pytest.raises(ConfigError, match="never runs code"):
        document.parse(f"a: !!python/object/apply:os.mkdir ['{tmp_path}/made']", "a.yaml")
    assert not (tmp_path / "made").exists()


def doubling(link):
    return "a0: &a0 {x: 1}\n" + "".join(
        f"a{i + 1}: &a{i + 1} {link.replace('@', f'*a{i}')}\n" for i in range(40)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("#" * 300_000, "at most 256 KiB", id="size"),
        pytest.param("[" * 100_000, "at most 128 deep", id="depth"),
        pytest.param("- " * 100_000, "at most 128 deep", id="block-depth"),
        pytest.param("a: &a [*a]", "at most 128 deep", id="cycle"),
        pytest.param("a: &a {<<: *a}", "at most 128 deep", id="merge-cycle"),
        pytest.param(doubling("[@, @]"), "at most 10,000 values", id="aliases"),
        pytest.param(doubling("{<<: [@, @]}"), "at most 10,000 values", id="merges"),
        pytest.param("[" + "1," * 100_000 + "]", "at most 10,000 values", id="length"),
        pytest.param("a: " + "9" * 500, "too large", id="digits"),
        pytest.param(f"a: &a {'x' * 100_000}\nb: [{'*a,' * 5000}]", "too long", id="text"),
    ],
)
def test_limits(text, message):
    with pytest.raises(ConfigError, match=message):
        document.parse(text, "a.yaml")


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.sampled_from(["1e3", "no", "010", "null", "<<", "(1, 2)", "4:3", "2024-01-02"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("abcny", min_size=1), inner),
    max_leaves=10,
)


@given(values)
def test_what_is_written_reads_back_here_and_in_pyyaml(value):
    text = document.write({"a": value})
    assert document.parse(text, "a.yaml").data == {"a": value}
    assert yaml.safe_load(text) == {"a": value}
