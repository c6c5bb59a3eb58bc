"""Cuts GitHub's published GraphQL schema down to what fleet's queries use, for the tests' mock.

npm pack @octokit/graphql-schema && tar xzf octokit-graphql-schema-*.tgz
.venv/bin/python scripts/trim_github_schema.py package > tests/forges/github_schema.graphql
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import graphql

QUERIES = Path(__file__).parents[1] / "fleet/delivery/forges/github.graphql"
# `GitHub.requests` writes this one for the numbers that it is given.
BY_NUMBER = '{ repository(owner: "", name: "") { pullRequest(number: 1) { id } } }'


def used_fields(schema):
    """For each type, the fields that are asked for, each with the arguments that it is given."""
    used, info = defaultdict(lambda: defaultdict(set)), graphql.TypeInfo(schema)

    class Collector(graphql.Visitor):
        def enter_field(self, node, *_):
            if not node.name.value.startswith("__"):
                names = {each.name.value for each in node.arguments or ()}
                used[info.get_parent_type().name][node.name.value] |= names

    queries = graphql.parse(QUERIES.read_text() + BY_NUMBER)
    graphql.visit(queries, graphql.TypeInfoVisitor(info, Collector()))
    used["Node"]["id"] = set()
    for name in ("Bot", "User"):
        used[name]["login"] = set()
    return used


def definition(kind, used, needed):
    def typed(name, member):
        needed.append(graphql.get_named_type(member.type))
        return f"{name}: {member.type}"

    def field(name, given):
        member = kind.fields[name]
        listed = ", ".join(typed(each, member.args[each]) for each in sorted(given))
        return typed(f"{name}({listed})" if listed else name, member)

    if graphql.is_scalar_type(kind):
        return "" if graphql.is_specified_scalar_type(kind) else f"scalar {kind}"
    if graphql.is_enum_type(kind):
        return f"enum {kind} {{ {' '.join(kind.values)} }}"
    if graphql.is_union_type(kind):
        needed += kind.types
        return f"union {kind} = {' | '.join(map(str, kind.types))}"
    if graphql.is_input_object_type(kind):
        head, fields = f"input {kind}", [typed(*each) for each in kind.fields.items()]
    else:
        fields = [field(*each) for each in sorted(used[kind.name].items())]
        shared = [
            i.name
            for i in kind.interfaces
            if used[i.name] and {*used[i.name]} <= {*used[kind.name]}
        ]
        word = "interface" if graphql.is_interface_type(kind) else "type"
        head = f"{word} {kind}" + (f" implements {' & '.join(shared)}" if shared else "")
    return "\n  ".join([f"{head} {{", *fields]) + "\n}"


def main(package):
    schema = graphql.build_schema((package / "schema.graphql").read_text(), assume_valid=True)
    used, written = used_fields(schema), {}
    needed = [schema.type_map[name] for name in used]
    while needed:
        if (kind := needed.pop()).name not in written:
            written[kind.name] = definition(kind, used, needed)
    version = json.loads((package / "package.json").read_text())["version"]
    print(f"# A part of GitHub's schema, from @octokit/graphql-schema {version} (MIT licence),")
    print("# cut down by scripts/trim_github_schema.py.\n")
    print("\n\n".join(written[name] for name in sorted(written) if written[name]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
