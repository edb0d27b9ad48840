"""The reader of JSON objects that the runner and the suite share."""

import pytest

from wkflow._core.fields import Fields


def test_a_nested_field_is_named_by_its_path():
    top = Fields({"positions": [{"kind": "step"}, {"retry": {"times": "2"}}]}, "it")
    first, second = top.each_nested("positions")

    assert first.choice("kind", ["step"]) == "step"
    with pytest.raises(ValueError, match=r'^"positions\[1\].kind" is missing$'):
        second.text("kind")
    with pytest.raises(ValueError, match=r'^"positions\[1\].retry.times" must be a whole number'):
        second.nested("retry").integer("times")


def test_a_subclass_chooses_the_error_for_nested_objects_too():
    class Strict(Fields):
        def error(self, problem):
            return LookupError(problem)

    with pytest.raises(LookupError, match=r'"a\.b" is not valid hex'):
        Strict({"a": {"b": {"hex": "x"}}}, "it").nested("a").data("b")


@pytest.mark.parametrize(("written", "read"), [(5.0, 5), (float(2**63), 2**63 - 1), (None, None)])
def test_a_number_may_have_been_a_double(written, read):
    assert Fields({"at": written}, "it").number("at", None) == read


@pytest.mark.parametrize("written", [5.5, -1, True, "5", 2**64, float("nan"), float("inf")])
def test_a_number_must_be_whole_and_in_range(written):
    with pytest.raises(ValueError, match='"at" must be a whole number'):
        Fields({"at": written}, "it").number("at")
