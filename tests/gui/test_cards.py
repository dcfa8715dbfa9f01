"""Findings, tables and tabs in the narrowest window."""

from PySide6.QtWidgets import QLabel, QPlainTextEdit

from ovdiag.qt import drawer, theme
from ovdiag.qt.widgets.finding_cards import CodeButton, FindingCard
from ovdiag.records.finding import PROBLEM, SPEED, Finding, Fix
from ovdiag.settings import Settings
from ovdiag.views.view import Table

# Of a card beside its chart, on a screen of 1024×600.
CARD_PX = 350


def test_a_card_with_a_fix_fits_beside_its_chart_and_offers_each_language(qtbot):
    fix = Fix(
        kind=SPEED, settings=Settings(), summary="", python="print(1)", cpp="", benchmark_app="b"
    )
    finding = Finding("async", PROBLEM, "Slow.", "Much.", "Mend.", detail="Timed.", fix=fix)
    theme.apply("dark")
    qtbot.addWidget(card := FindingCard(finding, is_picture=False))
    theme.dress_window(card)
    card.show()
    assert card.minimumSizeHint().width() <= CARD_PX
    menu = card.findChild(CodeButton).menu()
    menu.aboutToShow.emit()
    assert [action.text() for action in menu.actions()] == ["Python", "benchmark_app"]
    menu.actions()[0].trigger()
    assert card.findChild(QPlainTextEdit).toPlainText() == "print(1)"


def test_no_word_of_a_table_is_cut(qtbot):
    table = Table([("A change", "word " * 9, "1 MiB", "word " * 9)], ("", "Speed", "Memory", "Why"))
    qtbot.addWidget(drawn := drawer.draw(table))
    drawn.resize(300, 300)
    drawn.show()
    (heading,) = (each for each in drawn.findChildren(QLabel) if each.text() == "Memory")
    assert heading.width() >= heading.fontMetrics().horizontalAdvance("Memory")


def test_the_matrix_gets_room_for_its_tab(open_window):
    user = open_window()
    bar = user.window.tab_bar
    user.window.show_tab(user.window.matrix)
    user.wait(lambda: bar.width() > bar.tabRect(bar.currentIndex()).right())
    assert bar.tabText(bar.currentIndex()) == "Matrix"
