"""The box as labelled lines."""

from ovdiag.records.box import Box, Card, Power
from ovdiag.records.machine import Device
from ovdiag.records.report import Report
from ovdiag.views.captions import machine_facts
from ovdiag.views.figures import DASH, listed, printable


def inventory(report: Report) -> list[tuple[str, str]]:
    machine, box = report.machine, report.box or Box()
    inside = [f"a {box.container} container"] if box.container else []
    if box.virtual_machine:
        inside.append(f"a virtual machine ({box.virtual_machine})")
    of_linux = [
        ("Instructions", " ".join(box.instruction_sets) or DASH),
        ("Runs in", ", ".join(inside) or "no container or virtual machine that we can see"),
        ("Governor", box.governor or DASH),
        ("Packages", ", ".join(f"{n} {v}" for n, v in (box.packages or {}).items()) or DASH),
    ]
    lines = [
        ("CPU", machine_facts(machine)[0]),
        ("System", f"{machine.os or DASH}, kernel {machine.kernel or DASH}"),
        *([("Power", _power(box.power))] if box.power else of_linux),
        *((card.kind, _card(card)) for card in box.cards or ()),
        ("OpenVINO", machine.openvino or DASH),
        *((f"Device {device.name}", _device(device)) for device in machine.devices),
    ]
    return [(printable(label), printable(text)) for label, text in lines]


def device_properties(report: Report) -> list[str]:
    return [
        printable(f"{device.name}  {name} = {value}")
        for device in report.machine.devices
        for name, value in device.properties.items()
    ]


def _power(power: Power) -> str:
    return f"plan {power.plan or DASH}, mode {power.mode or DASH}" + (
        ", on battery" if power.on_battery else ""
    )


def _card(card: Card) -> str:
    clock = f", up to {card.most_mhz} MHz" if card.most_mhz else ""
    use = ", for a virtual machine" if card.is_for_a_guest else ""
    name = card.name.removeprefix(f"{card.kind} ")
    driver = " ".join(filter(None, (card.driver or "none", card.driver_version)))
    return f"{name} at {card.address or DASH}, driver {driver}{clock}{use}"


def _device(device: Device) -> str:
    driver = f", driver {device.driver}" if device.driver else ""
    lacks = f"; lacks {listed(device.lacks)}" if device.lacks else ""
    return f"{device.full_name}{driver}{lacks}"
