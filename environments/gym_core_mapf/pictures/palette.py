"""The colours that both pictures use."""

ICE = "#e3f1f9"
HOLE = "#17324d"
INK = "#1c2833"
FAULT = "#e00000"
# One for each agent: dark enough for white text, and none of them the red of a fault.
AGENTS = (
    "#0b6fc2",
    "#c76a00",
    "#12875a",
    "#8e44ad",
    "#c2338a",
    "#00838f",
    "#7a5230",
    "#6b7d00",
    "#4a4fd1",
    "#5f6b76",
)
