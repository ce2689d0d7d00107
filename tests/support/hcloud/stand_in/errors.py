"""The API's errors, each with the HTTP status that it comes with."""

from typing import Any

Json = dict[str, Any]

STATUSES = {
    400: ["json_error"],
    401: ["unauthorized", "token_readonly"],
    403: ["forbidden", "maintenance", "resource_limit_exceeded"],
    404: ["not_found", "firewall_resource_not_found"],
    405: ["method_not_allowed"],
    409: ["uniqueness_error", "conflict"],
    410: ["deprecated_api_endpoint"],
    412: ["resource_unavailable"],
    423: ["locked", "protected"],
    429: ["rate_limit_exceeded"],
    500: ["server_error"],
    502: ["bad_gateway"],
    503: ["unavailable"],
    504: ["timeout"],
}


class ApiError(Exception):
    def __init__(self, code: str, message: str, details: Json | None = None) -> None:
        super().__init__(message)
        self.status = next((status for status, codes in STATUSES.items() if code in codes), 422)
        self.body = {"error": {"code": code, "message": message, "details": details}}


def invalid(field: str, problem: str) -> ApiError:
    details = {"fields": [{"name": field, "messages": [problem]}]}
    return ApiError("invalid_input", f"invalid input in field '{field}'", details)


def not_unique(field: str) -> ApiError:
    return ApiError("uniqueness_error", f"{field} is already used", {"fields": [{"name": field}]})
