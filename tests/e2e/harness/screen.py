"""Reading the dashboard's screen, and using its mouse."""

import re


def row(*parts):
    """For Tmux.wait_for: a line that holds these patterns in this order."""
    return re.compile(".*".join(parts))


def above(upper, lower):
    """For Tmux.wait_for: both patterns are shown, one on an earlier line than the other."""
    return re.compile(f"{upper}.*\n(?:.*\n)*.*{lower}")


def percent(screen, name):
    """The first percentage of the name's table row, or None. The reading has whole numbers."""
    found = re.search(rf"^[^%\n]*?(\d+\.\d+)%.* {name}\b", screen, re.MULTILINE)
    return float(found[1]) if found else None


def near(name, expected, tolerance=8):
    """For Tmux.wait_for."""
    return lambda screen: abs((percent(screen, name) or -100) - expected) <= tolerance


def click(tmux, pattern, button=0):
    """Presses a button on the first match of the pattern. The wheel's are 64 and 65."""
    screen = tmux.wait_for(re.compile(pattern))
    before = screen[:re.search(pattern, screen).start()].split("\n")
    column, line = len(before[-1]) + 1, len(before)
    if tmux.property("mouse_sgr_flag") == "1":
        press = f"\033[<{button};{column};{line}M"
        release = f"\033[<{button};{column};{line}m"
    else:
        press, release = (f"\033[M{chr(32 + code)}{chr(32 + column)}{chr(32 + line)}"
                          for code in (button, 3))
    tmux.type(press if button >= 64 else press + release)
