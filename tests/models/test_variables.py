from models.variables import Dimension, Variable, from_json, parameters, spans, to_json

TERMS = Dimension.of("term", ["Intercept", "x"])
VARIABLES = (
    Variable("beta", "coefficient", (Dimension.of("term", ["x", "nu", "draw"]),), is_bare=True),
    Variable("sd", "group_sd", (TERMS,), group="g"),
    Variable(
        "cor",
        "group_correlation",
        (Dimension("pair", {"term": ["Intercept"], "term2": ["x"]}),),
        group="g",
    ),
    Variable("effect", "group_effect", (Dimension.of("level", "ab"), TERMS), group="g"),
    Variable("cutpoint", "cutpoint", (Dimension.of("threshold", ["1|2"]),)),
    Variable("nu", "nu"),
)


def test_each_element_is_labelled_in_the_order_of_the_draws():
    table = parameters(VARIABLES).fillna("")
    assert table[["parameter", "kind", "term"]].to_numpy().tolist() == [
        ["x", "coefficient", "x"],
        ["nu_", "coefficient", "nu"],
        ["draw_", "coefficient", "draw"],
        ["sd[g, Intercept]", "group_sd", "Intercept"],
        ["sd[g, x]", "group_sd", "x"],
        ["cor[g, Intercept, x]", "group_correlation", "Intercept"],
        ["effect[g, a, Intercept]", "group_effect", "Intercept"],
        ["effect[g, a, x]", "group_effect", "x"],
        ["effect[g, b, Intercept]", "group_effect", "Intercept"],
        ["effect[g, b, x]", "group_effect", "x"],
        ["cutpoint[1|2]", "cutpoint", ""],
        ["nu", "nu", ""],
    ]
    assert [table["kind"][span].tolist() for span in spans(VARIABLES)] == [
        [variable.kind] * variable.size for variable in VARIABLES
    ]


def test_the_stored_form_gives_the_same_variables():
    assert from_json(to_json(VARIABLES)) == VARIABLES
