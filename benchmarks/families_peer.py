"""Fit one case of families.py with Stan or with PyMC and nutpie. Run by an interpreter with both.

python families_peer.py stan|nutpie CASE.npz CHAINS RESULT.npz

Both get the model as brms would write it: centred predictors, non-centred group effects, and
Stan's `_glm` functions where there is one. The prior on the intercept stays on the raw one.
A group term is an intercept, or an intercept and one correlated slope.
"""

import json
import sys
import time

import numpy as np

SEED = 1
WARMUP = DRAWS = 1000
SHORT_SECONDS = 10  # a run this short is timed again, without the conversion of its draws

STAN_LIKELIHOODS = {
    "bernoulli": "bernoulli_logit_glm(X, rest, slopes)",
    "binomial": "binomial_logit_glm(trials, X, rest, slopes)",
    "poisson": "poisson_log_glm(X, rest, slopes)",
    "negative_binomial": "neg_binomial_2_log_glm(X, rest, slopes, shape)",
    "gaussian": "normal_id_glm(X, rest, slopes, sigma)",
    "student_t": "student_t(nu, rest + X * slopes, sigma)",
}


def stan_program(case, arrays):
    is_real = case["family"] in ("gaussian", "student_t")
    data = [
        "int N; int K; matrix[N, K] X; vector[K] means;",
        "vector[N] y;" if is_real else "array[N] int y;",
        "array[N] int trials;" * ("trials" in arrays),
        "vector[N] exposure;" * ("offset" in arrays),
    ]
    parameters, derived = ["real centre; vector[K] slopes;"], []
    model = [
        f"slopes ~ normal(0, {case['coefficient_sd']});",
        f"centre ~ normal(dot_product(means, slopes), {case['coefficient_sd']});",
    ]
    for name, prior in case["parameters"].items():
        parameters.append(f"real<lower={int(name == 'nu')}> {name};")
        model.append(f"{name} ~ {prior.replace('half_student_t(3,', 'student_t(3, 0,')};")
    rest = ["centre", *["exposure"] * ("offset" in arrays)]
    for k, size in enumerate(case["sizes"]):
        data.append(f"int J{k}; array[N] int g{k}; matrix[N, {size}] Z{k};")
        model.append(
            f"sd{k} ~ student_t(3, 0, {case['sd_scale']}); to_vector(z{k}) ~ std_normal();"
        )
        if size == 1:
            parameters.append(f"real<lower=0> sd{k}; vector[J{k}] z{k};")
            derived.append(f"vector[J{k}] u{k} = sd{k} * z{k};")
            rest.append(f"u{k}[g{k}]")
            continue
        parameters.append(f"vector<lower=0>[2] sd{k}; real<lower=-1, upper=1> cor{k};")
        parameters.append(f"matrix[J{k}, 2] z{k};")
        slope = f"cor{k} * z{k}[:, 1] + sqrt(1 - square(cor{k})) * z{k}[:, 2]"
        columns = f"sd{k}[1] * z{k}[:, 1], sd{k}[2] * ({slope})"
        derived.append(f"matrix[J{k}, 2] u{k} = append_col({columns});")
        rest.append(f"u{k}[g{k}, 1] + u{k}[g{k}, 2] .* Z{k}[:, 2]")
    model.append(f"y ~ {STAN_LIKELIHOODS[case['family']].replace('rest', ' + '.join(rest))};")
    blocks = {
        "data": data,
        "parameters": parameters,
        "transformed parameters": derived,
        "model": model,
    }
    return "\n".join(f"{name} {{ {' '.join(lines)} }}" for name, lines in blocks.items())


def stan(case, arrays, chains):
    import stanli

    is_real = case["family"] in ("gaussian", "student_t")
    data = {
        "X": arrays["X"],
        "means": arrays["means"],
        "y": arrays["y"].astype(float if is_real else int),
    }
    data["N"], data["K"] = arrays["X"].shape
    if "trials" in arrays:
        data["trials"] = arrays["trials"].astype(int)
    if "offset" in arrays:
        data["exposure"] = arrays["offset"]
    for k in range(len(case["sizes"])):
        levels = arrays[f"g{k}"] + 1
        data |= {f"J{k}": int(levels.max()), f"g{k}": levels, f"Z{k}": arrays[f"Z{k}"]}
    model = stanli.Model(stan_code=stan_program(case, arrays), data=data, fast_math=True)
    started = time.process_time()
    fit = model.sample(
        chains=chains, warmup=WARMUP, samples=DRAWS, parallel_chains=1, refresh=0, seed=SEED
    )
    seconds = time.process_time() - started
    return seconds, lambda name: np.reshape(fit[name], (chains, DRAWS, -1))


def pymc_model(case, arrays):
    import pymc as pm

    above_one = pm.distributions.transforms.Interval(1, None)
    priors = {
        "half_student_t": lambda name, df, scale: pm.HalfStudentT(name, nu=df, sigma=scale),
        "exponential": pm.Exponential,
        "gamma": lambda name, *given: pm.Gamma(name, *given, default_transform=above_one),
    }
    sd_of_all = float(case["coefficient_sd"])  # PyMC would square a whole number as an int8
    with pm.Model() as model:
        slopes = pm.Normal("slopes", 0, sd_of_all, shape=arrays["X"].shape[1])
        centre = pm.Normal("centre", arrays["means"] @ slopes, sd_of_all)
        own = {}
        for name, prior in case["parameters"].items():
            kind, numbers = prior.rstrip(")").split("(")
            own[name] = priors[kind](name, *map(float, numbers.split(",")))
        eta = centre + arrays["X"] @ slopes + arrays.get("offset", 0)
        for k, size in enumerate(case["sizes"]):
            levels, sd = arrays[f"g{k}"], {"nu": 3.0, "sigma": float(case["sd_scale"])}
            count = int(levels.max()) + 1
            if size == 1:
                effects = pm.HalfStudentT(f"sd{k}", **sd) * pm.Normal(f"z{k}", shape=count)
                eta += pm.Deterministic(f"u{k}", effects)[levels]
                continue
            sds, z = pm.HalfStudentT(f"sd{k}", **sd, shape=2), pm.Normal(f"z{k}", shape=(2, count))
            cor = pm.Uniform(f"cor{k}", -1, 1)  # which is lkj(1)
            effects = sds[0] * z[0], sds[1] * (cor * z[0] + pm.math.sqrt(1 - cor**2) * z[1])
            pm.Deterministic(f"u{k}", pm.math.stack(effects, axis=1))
            eta += effects[0][levels] + effects[1][levels] * arrays[f"Z{k}"][:, 1]
        likelihood, given = {
            "bernoulli": (pm.Bernoulli, {"logit_p": eta}),
            "binomial": (pm.Binomial, {"n": arrays.get("trials"), "logit_p": eta}),
            "poisson": (pm.Poisson, {"mu": pm.math.exp(eta)}),
            "negative_binomial": (
                pm.NegativeBinomial,
                {"mu": pm.math.exp(eta), "alpha": own.get("shape")},
            ),
            "gaussian": (pm.Normal, {"mu": eta, **own}),
            "student_t": (pm.StudentT, {"mu": eta, **own}),
        }[case["family"]]
        likelihood("y", **given, observed=arrays["y"])
    return model


def nutpie(case, arrays, chains):
    """With nutpie's own length of warm-up, which is shorter than Stan's."""
    import nutpie

    compiled = nutpie.compile_pymc_model(pymc_model(case, arrays))
    options = {"draws": DRAWS, "chains": chains, "cores": 1, "progress_bar": False, "seed": SEED}
    started = time.process_time()
    posterior = nutpie.sample(compiled, **options).posterior
    if time.process_time() - started < SHORT_SECONDS:
        started = time.process_time()
        nutpie.sample(compiled, **options, save_warmup=False, return_raw_trace=True)
    seconds = time.process_time() - started
    return seconds, lambda name: posterior[name].values.reshape(chains, DRAWS, -1)


def main(peer, case_file, chains, result):
    arrays = dict(np.load(case_file))
    case = json.loads(arrays["case"].item())
    arrays["means"] = arrays["design"][:, 1:].mean(axis=0)
    arrays["X"] = arrays["design"][:, 1:] - arrays["means"]
    seconds, read = {"stan": stan, "nutpie": nutpie}[peer](case, arrays, int(chains))
    # In the order of our own draws.
    parts = [read("centre") - read("slopes") @ arrays["means"][:, None], read("slopes")]
    parts += map(read, case["parameters"])
    for k, size in enumerate(case["sizes"]):
        parts += [read(f"sd{k}"), *([read(f"cor{k}")] if size == 2 else [])]
    parts += [read(f"u{k}") for k in range(len(case["sizes"]))]
    np.savez(result, draws=np.dstack(parts), seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
