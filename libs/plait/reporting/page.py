"""Jinja templates and Matplotlib charts as one self-contained page."""

import base64
import io
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from plait.domain.disclosure import count_text

if TYPE_CHECKING:
    from markupsafe import Markup
    from matplotlib.figure import Figure

PALETTE = ("#1f6f8b", "#d1603d", "#5b8c5a", "#8e6c9e", "#c9a227", "#6b7280")

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "axes.spines.top": False, "axes.spines.right": False, "font.size": 9, "svg.fonttype": "none",
    "svg.hashsalt": "plait", "text.parse_math": False, "legend.frameon": False,
}  # fmt: skip


def render(template: str, **values: Any) -> str:
    """`template` is a path inside the package, such as `fusion/report.html`, that extends `reporting/page.html`."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("plait", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["count_text"] = count_text
    return environment.get_template(template).render(values)


def chart(draw: Callable[["Figure"], object], description: str, size: tuple[float, float] = (7, 3)) -> "Markup":
    """An image of what `draw` puts on a figure of `size` inches."""
    from markupsafe import Markup
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE):
        draw(figure := Figure(size, layout="constrained"))
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return Markup('<img alt="{}" src="data:image/svg+xml;base64,{}">').format(
        description, base64.b64encode(svg.getvalue()).decode()
    )
