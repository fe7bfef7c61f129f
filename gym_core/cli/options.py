"""The options with which `eval`, `probe` and `experience` name a model and its problems."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from gym_core.cli.lines import entries_of
from gym_core.config.plan import resolve_scope
from gym_core.config.source import open_source
from gym_core.config.yaml_text import assignment
from gym_core.endpoint.settings import USUAL_KEY, EndpointSettings
from gym_core.errors import InputError, under
from gym_core.evaluation.checkpoint import config_of, fitted, refuse_stored_programs
from gym_core.evaluation.subject import Subject
from gym_core.records.checkpoints import Reference
from gym_core.validation import explained

_MODEL, _ENDPOINT = "The model", "An endpoint"


def _option(*names: str, panel: str, **details: Any) -> Any:
    return typer.Option(*names, rich_help_panel=panel, show_default=False, **details)


Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="[ENV]...", help="Environments, by name or glob.", show_default=False),
]
Seed = Annotated[int | None, typer.Option(help="Fixes problems and sampling.", show_default="0")]
Model = Annotated[
    str | None,
    _option(panel=_MODEL, help="A hub name, a folder or RUN@STEP; or its name on the endpoint."),
]
ConfigFile = Annotated[
    str | None,
    _option("--config", panel=_MODEL, help="A training config, for all that is not given here."),
]
Changes = Annotated[
    list[str] | None,
    _option("--set", panel=_MODEL, metavar="KEY=VALUE", help="A config key, such as chat.system."),
]
MaxTokens = Annotated[int | None, _option(panel=_MODEL, min=1, help="In a response; usually 1024.")]
Temperature = Annotated[float | None, _option(panel=_MODEL, min=0, help="0 is greedy.")]
Url = Annotated[
    str | None,
    _option("--endpoint", panel=_ENDPOINT, metavar="URL", help="As in http://localhost:8000/v1."),
]
KeyVariable = Annotated[
    str | None, _option(panel=_ENDPOINT, metavar="NAME", help=f"In place of {USUAL_KEY}.")
]
Concurrency = Annotated[int | None, _option(panel=_ENDPOINT, help="Requests in flight; usually 8.")]
Timeout = Annotated[float | None, _option(panel=_ENDPOINT, help="Seconds for a try; usually 600.")]
Retries = Annotated[int | None, _option(panel=_ENDPOINT, help="Further tries; usually 5.")]
Body = Annotated[
    list[str] | None,
    _option(panel=_ENDPOINT, metavar="KEY=VALUE", help="A request's field; null removes one."),
]
OpensThink = Annotated[
    bool,
    _option("--opens-think", panel=_ENDPOINT, help="Its chat template opens the reasoning."),
]


def open_subject(
    options: Mapping[str, Any], keys: Mapping[str, Any], *, drawing: bool = True
) -> Subject:
    """Open the model and the scope that a command's `options` and config `keys` name."""
    names, model = options["names"] or (), options["model"]
    reference = None if options["url"] else Reference.in_place_of_a_model(model)
    checkpoint = reference.find() if reference else None
    shared = {
        "model": model,
        "seed": options["seed"],
        "trainer.max_response_tokens": options["max_tokens"],
        "environments": entries_of(names, options["knobs"] or ()) or None,
    }
    overrides = {key: value for key, value in (shared | dict(keys)).items() if value is not None}
    overrides |= dict(map(assignment, options["changes"] or ()))
    usual = config_of(checkpoint) if checkpoint else {"trainer": "local"}
    source = open_source(options["config"] or usual, overrides)
    if "environments" not in source.data:
        raise InputError("name the environments, or a config with --config")
    if checkpoint and not options["config"]:
        refuse_stored_programs(source.data, checkpoint)
    data = fitted(source.data, checkpoint) if checkpoint else source.data
    with source.located():
        scope = resolve_scope({**data, "curriculum": [{}]}, drawing=drawing, every=True)
    return Subject(source, scope, endpoint_of(options, scope.config.model), checkpoint)


def with_model_apart(options: Mapping[str, Any]) -> dict[str, Any]:
    """Move a first argument such as `runs/first@20` to the option `--model`."""
    names = list(options["names"] or ())
    if options["model"] or not (names and "@" in names[0]):
        return dict(options)
    return {**options, "model": names[0], "names": names[1:] or None}


def endpoint_of(options: Mapping[str, Any], model: str | None) -> EndpointSettings | None:
    names = ("url", "api_key_env", "concurrency", "timeout", "retries")
    given = {name: options[name] for name in names if options[name] is not None}
    if options["body"]:
        given["body"] = dict(map(assignment, options["body"]))
    if options["opens_think"]:
        given["opens_think"] = True
    if not given:
        return None
    if "url" not in given:
        raise InputError(f"--{next(iter(given)).replace('_', '-')} goes with --endpoint")
    if not model:
        raise InputError("give the model's name on the endpoint with --model")
    with under("endpoint"), explained():
        settings = EndpointSettings.model_validate({**given, "model": model})
    temperature = settings.body.get("temperature", options["temperature"])
    if isinstance(temperature, bool) or not isinstance(temperature, int | float | None):
        raise InputError("--body temperature is a number, or null")
    return settings
