"""The names that an import or a definition binds, in Python, JavaScript, Go and Rust."""

from tree_sitter import Node

_NAMED = {
    *("function_definition", "class_definition"),
    *("function_declaration", "generator_function_declaration", "method_definition"),
    *("class_declaration", "abstract_class_declaration", "interface_declaration"),
    *("type_alias_declaration", "enum_declaration", "import_specifier", "aliased_import"),
    *("type_spec", "type_alias", "var_spec", "const_spec"),
    *("function_item", "struct_item", "enum_item", "trait_item", "type_item", "const_item"),
    *("static_item", "scoped_identifier", "use_as_clause", "export_specifier"),
}
# Nodes that bind whatever their children bind.
_GROUPS = {
    *("lexical_declaration", "variable_declaration", "import_clause", "named_imports"),
    *("namespace_import", "export_clause", "import_declaration", "import_spec_list"),
    *("type_declaration", "var_declaration", "var_spec_list", "const_declaration", "use_list"),
    "object_pattern",
}
# Nodes that bind whatever one field binds.
_FIELDS = {
    "decorated_definition": "definition",
    "assignment": "left",
    "variable_declarator": "name",
    "pair_pattern": "value",
    "use_declaration": "argument",
    "scoped_use_list": "list",
}


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def defined_by(node: Node) -> list[str]:
    """Empty for an import of everything, or only for its effects, since their order counts."""
    field, children = node.child_by_field_name, node.named_children
    match node.type:
        case "identifier" | "dotted_name" | "shorthand_property_identifier_pattern":
            return [text_of(node)]
        case "expression_statement":
            return defined_by(children[0]) if children[0].type == "assignment" else []
        case "import_statement" | "import_from_statement":
            bound = node.children_by_field_name("name") or children[: bool(field("source"))]
            return [name for child in bound for name in defined_by(child)]
        case "export_statement":
            return _exported_by(node)
        case kind if kind in _NAMED:
            names = node.children_by_field_name("alias") or node.children_by_field_name("name")
            return [text_of(name) for name in names if name.is_named]
        case kind if kind in _GROUPS:
            return [name for child in children for name in defined_by(child)]
        case kind if kind in _FIELDS and (inner := field(_FIELDS[kind])):
            return defined_by(inner)
    return _qualified_names(node)


def _qualified_names(node: Node) -> list[str]:
    """Go's and Rust's nodes whose name is made of several parts."""
    field = node.child_by_field_name
    match node.type:
        case "import_spec":
            alias, path = text_of(field("name")), text_of(field("path")).strip('"')
            return [path if alias in ("_", ".") else alias or path.rpartition("/")[2]]
        case "method_declaration":
            receiver = text_of(field("receiver")).strip("()").rpartition(" ")[2].lstrip("*")
            return [f"{receiver}.{text_of(field('name'))}"]
        case "impl_item":
            return [f"impl {text_of(field('trait'))} for {text_of(field('type'))}"]
        case "mod_item":
            return [f"mod {text_of(field('name'))}"]
    return []


def _exported_by(node: Node) -> list[str]:
    if any(child.type == "default" for child in node.children):
        return ["default"]
    if declaration := node.child_by_field_name("declaration"):
        return defined_by(declaration)
    clauses = [child for child in node.named_children if child.type == "export_clause"]
    return [f"export {name}" for each in clauses for name in defined_by(each)] or [text_of(node)]


def import_order(node: Node) -> str | None:
    """Sorts imports as the usual formatters do. None for a node that is no import."""
    field = node.child_by_field_name
    if node.type == "import_declaration":
        return import_order(node.named_children[0]) or "2"
    if node.type == "mod_item" and not field("body"):
        return f"0 {text_of(field('name'))}"
    if node.type == "import_statement" and field("name"):
        return f"0 {text_of(field('name')).lower()}"
    module = field("module_name") or field("source") or field("path") or field("argument")
    return f"1 {text_of(module).partition('{')[0].lower()}" if module else None
