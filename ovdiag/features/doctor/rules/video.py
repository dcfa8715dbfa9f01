"""Can this box decode video on its GPU, and share the surfaces?"""

from dataclasses import replace

from ovdiag.features.doctor.rules.findings import fault, not_applicable, passed, without_cards
from ovdiag.features.doctor.rules.packages import Remedy, get_media_driver
from ovdiag.records import video_driver as links
from ovdiag.records.box import Box, Card, DeviceTable
from ovdiag.records.finding import NOTE, VIDEO_DRIVER, WARNING, Finding
from ovdiag.records.machine import Machine
from ovdiag.records.video_driver import VideoDriver, decodes_phrase
from ovdiag.views.figures import listed, printable, sentences

_CANNOT = "Video cannot be decoded on the GPU."
_ACCESS = "Mend the access to the GPU first, as the GPU access check says."
_ACTIONS = {
    links.NO_NODE: _ACCESS,
    links.DENIED: _ACCESS,
    links.BROKEN_DRIVER: "Install the media driver again.",
    links.OLD_LIBVA: "Update libva, or take the media driver that belongs to your system.",
    links.UNKNOWN_CHIP: "It may be older than the GPU. Update it, together with libva.",
    links.CRASHES: "Install the media driver again, and update it if that does not help.",
}


def qsv_runtime(card: Card, table: DeviceTable) -> tuple[str, str]:
    """Returns its library and its package. The newer one begins with Tiger Lake."""
    if table.is_legacy(card):
        return "libmfxhw64.so.1", "libmfx1"
    return "libmfx-gen.so.1.2", "libmfx-gen1.2"


def video_driver(box: Box, machine: Machine, table: DeviceTable) -> list[Finding]:
    if nothing := without_cards(VIDEO_DRIVER, box, machine, box.intel_gpus, "Intel GPU"):
        return nothing
    if box.video_drivers is None:
        why = "It is tried by ovdiag doctor on the box itself, and by a diagnosis with a video."
        return [not_applicable(VIDEO_DRIVER, why)]
    cards = {card.address: card for card in box.intel_gpus}
    return [_judged(each, cards[each.address], box, table) for each in box.video_drivers]


def _judged(driver: VideoDriver, card: Card, box: Box, table: DeviceTable) -> Finding:
    if driver.broken_link:
        return replace(_broken(driver, card, box), detail=printable(driver.log.replace("\n", " ")))
    decodes = f"It decodes {decodes_phrase(driver.largest) or 'no usual codec'}."
    library, package = qsv_runtime(card, table)
    qsv = f"Quick Sync has its {library}."
    if not driver.has_qsv:
        qsv = f"Programs that use Quick Sync also need {library}, from the package {package}."
    finding = _with_driver(driver, card, decodes)
    return replace(finding, detail=printable(f"The driver is {driver.name}. {qsv}"))


def _with_driver(driver: VideoDriver, card: Card, decodes: str) -> Finding:
    def raised(title: str, evidence: str, action: str, status: str = WARNING) -> Finding:
        return fault(VIDEO_DRIVER, (title, evidence, action), card=card, status=status)

    if not driver.largest.keys() & {"H.264", "HEVC"}:
        action = "Install a media driver that has them, such as intel-media-va-driver-non-free."
        return raised("The media driver decodes neither H.264 nor HEVC.", decodes, action)
    if driver.shares_surfaces is False:
        return raised(
            "The GPU decodes video, but OpenVINO cannot take its surfaces.",
            "The OpenCL driver does not offer cl_intel_va_api_media_sharing for this GPU.",
            "Install Intel's own OpenCL runtime again. Until then, copy frames back.",
        )
    if driver.decoder_error:
        title = "The GPU decodes video, but ovdiag cannot time that."
        return raised(title, decodes, driver.decoder_error, NOTE)
    if driver.video_error:
        action = "Set the camera to H.264 or HEVC, upright, with 8 bits and a size that fits."
        return raised("This video cannot stay on the GPU.", driver.video_error, action)
    title = "The GPU decodes video, and OpenVINO takes its surfaces."
    if driver.shares_surfaces is None:
        title = "The GPU decodes video. OpenVINO does not see it, so surfaces were not tried."
    yours = "It decoded your video." if driver.video_error == "" else ""
    return passed(VIDEO_DRIVER, title, sentences(decodes, yours), card)


def _broken(driver: VideoDriver, card: Card, box: Box) -> Finding:
    link = driver.broken_link or ""
    evidence, status = links.WHAT_IS_WRONG.get(link, ""), WARNING
    if names := driver.harmful_variables:
        title = f"{listed(names)} keep{'s' * (len(names) == 1)} the media driver from starting."
        remedy = Remedy(f"Remove {listed(names)}.", (f"unset {' '.join(names)}",))
        evidence = f"With {'it' if len(names) == 1 else 'them'} unset, the driver starts."
    elif link in (links.NO_LIBVA, links.NO_DRIVER):
        # A box that decodes no video needs neither.
        title, remedy, status = _CANNOT, get_media_driver(box), NOTE
    else:
        title, remedy = _CANNOT, Remedy(_ACTIONS.get(link, ""))
    texts = (title, evidence, remedy.action)
    return fault(VIDEO_DRIVER, texts, *remedy.commands, card=card, status=status)
