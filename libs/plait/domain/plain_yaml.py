"""YAML as people mean it in a settings file."""

from typing import Any

import yaml

from plait.domain.errors import InputError

_MAX_DEPTH = 30


class _Loader(yaml.BaseLoader):
    """Scalars stay text, so that a column named NO or 2017 keeps its name. Nothing is lost to a repeated key."""

    def fetch_more_tokens(self) -> None:
        if self.flow_level + len(self.indents) > _MAX_DEPTH:
            raise yaml.MarkedYAMLError(problem="nested too deeply", problem_mark=self.get_mark())
        super().fetch_more_tokens()

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # a few aliases can stand for billions of values
            raise yaml.MarkedYAMLError(problem="aliases (*) are not read", problem_mark=self.get_mark())
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, value in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
            if value.value in ("", "~", "null") and not value.style:
                del mapping[key.value]
        return mapping


def read_yaml(text: str | bytes, name: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        place = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{name}{place}: {error.problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"{name}: this is not UTF-8 text.") from None
