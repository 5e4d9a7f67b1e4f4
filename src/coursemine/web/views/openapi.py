"""The description of the JSON API, made from the forms that check its parameters."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

from coursemine.version import VERSION
from coursemine.web import parameters
from coursemine.web.topics import MASKED, TOPICS

_COURSE = "/courses/{course_id}"
_TYPES: list[tuple[type[forms.Field], dict[str, Any]]] = [
    (parameters.Several, {"type": "array", "items": {"type": "string"}}),
    (forms.BooleanField, {"type": "boolean"}),
    (forms.FloatField, {"type": "number"}),
    (forms.IntegerField, {"type": "integer"}),
    (forms.Field, {"type": "string"}),
]
_RESULT = {
    "type": "object",
    "description": "Further tables may stand beside `rows`. What cannot be told is null.",
    "required": ["rows"],
    "properties": {
        "population": {
            "type": "object",
            "properties": {"n": {"type": "integer"}, "description": {"type": "string"}},
        },
        "settings": {"type": "object"},
        "complete": {"type": "boolean"},
        "notes": {"type": "array", "items": {"type": "string"}},
        "rows": {"type": "array", "items": {"type": "object"}},
    },
}
_PROBLEM = {"type": "object", "required": ["error"], "properties": {"error": {"type": "string"}}}
_ANSWERS = {
    "200": ("The answer.", "Result"),
    "400": ("A parameter does not fit the course.", "Problem"),
    "401": ("The token is missing or revoked.", "Problem"),
    "403": ("The token's account lacks the role.", "Problem"),
}


@require_safe
def description(request: HttpRequest) -> HttpResponse:
    offered: list[tuple[str, str, str, type[forms.Form]]] = [
        ("/courses", "any role", "The courses in which you have a role", forms.Form),
        *((f"{_COURSE}/{name}", "teacher", t.question, t.form) for name, t in TOPICS.items()),
        ("/question", "teacher", "A count and a mean across courses", parameters.Question),
        *(
            (f"{_COURSE}/use/{name}", "designer or provider", TOPICS[name].question, forms.Form)
            for name in MASKED
        ),
        ("/totals", "provider", "Totals across courses", forms.Form),
        ("/institution", "provider", "Use, drop-off and recurring findings", forms.Form),
        (f"{_COURSE}/me", "student", "Your progress beside the class", forms.Form),
        (f"{_COURSE}/me/advice", "student", "How students like you did", parameters.Profile),
        ("/manage/sql", "administrator", "One SELECT over the warehouse", parameters.Sql),
    ]
    whole = {
        "openapi": "3.1.0",
        "info": {"title": "coursemine", "version": VERSION},
        "servers": [{"url": "/api/v1"}],
        "security": [{"token": []}],
        "paths": {entry[0]: {"get": _operation(*entry)} for entry in offered},
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": {"Result": _RESULT, "Problem": _PROBLEM},
        },
    }
    return JsonResponse(whole, json_dumps_params={"indent": 1})


def _operation(address: str, role: str, summary: str, form: type[forms.Form]) -> dict[str, Any]:
    course = {"name": "course_id", "in": "path", "required": True, "schema": {"type": "integer"}}
    fields = [_parameter(name, field) for name, field in form.base_fields.items()]
    return {
        "summary": summary,
        "tags": [role],
        "parameters": [course] * (_COURSE in address) + fields,
        "responses": {
            status: {
                "description": meaning,
                "content": {
                    "application/json": {"schema": {"$ref": f"#/components/schemas/{schema}"}}
                },
            }
            for status, (meaning, schema) in _ANSWERS.items()
        },
    }


def _parameter(name: str, field: forms.Field) -> dict[str, Any]:
    schema = next(dict(schema) for kind, schema in _TYPES if isinstance(field, kind))
    if isinstance(field, forms.IntegerField):
        schema |= {"minimum": field.min_value, "maximum": field.max_value}
    if isinstance(field, forms.ChoiceField):
        schema["enum"] = [value for value, _label in field.choices]  # type: ignore[misc, union-attr]
    return {"name": name, "in": "query", "description": str(field.label), "schema": schema}
