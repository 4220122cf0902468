"""What the pilot's tests share."""

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "'; DROP TABLE decisions; --",
    "%_\\ :name %(id)s ?",
    "../../etc/passwd",
    "a&b=c+d#e",
    "\u202eesrever \U0001f600",
    "W" * 200,
    "x;=2+5",
    "@SUM(A1)",
    '=HYPERLINK("x","y")',
]
