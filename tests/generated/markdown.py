"""The pieces of Markdown that the reference pages share."""


def code(*texts):
    return ", ".join(f"`{text}`" for text in texts)


def one_of(choices):
    *others, last = map(code, choices)
    return f"{', '.join(others)} or {last}"


def table(header, rows):
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
