"""Describes perfgate's interface as JSON. As a script, it prints that of the command line.

Where order does not matter a collection is an object, so that it can be added to.
"""

import inspect
import json
import types
import typing

import click
import msgspec
import yaml


def command_line():
    """Stops `main` where it hands over to click. It changes signal handlers, so it needs its own process."""
    from perfgate.cli import main

    commands = {}
    click.Group.main = lambda root, *args, **options: commands.update(_commands(root, "perfgate"))
    try:
        main()
    except SystemExit:
        return commands


def _commands(command, name):
    context = click.Context(command, **command.context_settings)
    parameters = command.get_params(context)
    arguments = [each for each in parameters if isinstance(each, click.Argument)]
    described = {str(position): _parameter(each) for position, each in enumerate(arguments)}
    for option in (each for each in parameters if isinstance(each, click.Option)):
        longest = max(option.opts, key=len)
        described[longest] = _parameter(option)
        described |= {other: longest for other in option.opts + option.secondary_opts if other != longest}
    yield name, described
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from _commands(command.get_command(context, child), f"{name} {child}")


def _parameter(parameter):
    info = parameter.to_info_dict()
    if info.get("is_flag"):
        return {"flag": True}
    described = {"default": info["default"]}
    if info["required"]:
        described["required"] = True
    if info["multiple"] or info["nargs"] == -1:
        described["many"] = True
    if "choices" in info["type"]:
        described["choices"] = dict.fromkeys(info["type"]["choices"], True)
    return described


def action(path):
    """The inputs, with their defaults, and the outputs of an action or a reusable workflow."""
    document = yaml.safe_load(path.read_text())
    if "jobs" in document:
        document = document[True]["workflow_call"]  # YAML reads the key `on` as true.
    return {
        "inputs": {
            name: {key: each[key] for key in ("default", "type", "required") if key in each}
            for name, each in document["inputs"].items()
        },
        "outputs": dict.fromkeys(document["outputs"], True),
    }


def pytest_plugin(module):
    options, markers = {}, {}

    def addoption(name, action="store", default=None, **_):
        options[name] = {"flag": True} if action == "store_true" else {"default": default}

    def addinivalue_line(key, line):
        if key == "markers":
            markers[line.partition(":")[0]] = True

    group = types.SimpleNamespace(addoption=addoption)
    module.pytest_addoption(types.SimpleNamespace(getgroup=lambda *_: group, addoption=addoption))
    module.pytest_configure(
        types.SimpleNamespace(addinivalue_line=addinivalue_line, getoption=lambda *_: None)
    )
    return {"options": options, "markers": markers}


def python_name(value):
    if typing.get_origin(value) is typing.Literal:
        return {"values": dict.fromkeys(typing.get_args(value), True)}
    if typing.get_origin(value):
        return {"alias": True}
    if inspect.isclass(value) and issubclass(value, BaseException):
        return {"bases": {base.__name__: True for base in value.__mro__[1:-2]}}
    if inspect.isclass(value) and issubclass(value, msgspec.Struct):
        return _struct(value)
    return {"parameters": _signature(value)}


def _struct(kind):
    """A default is part of the format, as stored files leave such fields out."""
    fields = msgspec.structs.fields(kind)
    by_position = [
        each.name for each in inspect.signature(kind).parameters.values() if each.kind != each.KEYWORD_ONLY
    ]
    return {
        "fields": {field.name: _default(field) for field in fields},
        "stored_as": {field.name: field.encode_name for field in fields if field.encode_name != field.name},
        "positions": {name: position for position, name in enumerate(by_position)},
    }


def _default(field):
    if field.required:
        return {"required": True}
    default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
    return json.loads(msgspec.json.encode(default))


def _signature(function):
    described = {}
    for position, (name, each) in enumerate(inspect.signature(function).parameters.items()):
        described[name] = {"required": True} if each.default is each.empty else {"default": each.default}
        if each.kind != each.KEYWORD_ONLY:
            described[name]["position"] = position
    return described


if __name__ == "__main__":
    print(json.dumps(command_line()))
