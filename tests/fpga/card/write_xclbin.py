"""Write an xclbin of metadata alone for each platform, laid out as XRT's xclbin.h says.

Usage: write_xclbin.py KERNEL_XML FOLDER PLATFORM...
"""

import struct
import sys
import uuid
from pathlib import Path
from xml.etree import ElementTree

EMBEDDED_METADATA, MEM_TOPOLOGY, CONNECTIVITY, IP_LAYOUT = 2, 6, 7, 8
MEM_DDR4 = IP_KERNEL = INTERRUPTS = 1
HEAD = struct.Struct("<8si28x256xQ QQQHBBHH16x64s16s16xI4x")
SECTION = struct.Struct("<I16s4xQQ")


def sections_for(source):
    name = source.get("name")
    kernel = ElementTree.Element("kernel", source.attrib)
    kernel.extend(source.findall("ports/port") + source.findall("args/arg"))
    instance = ElementTree.SubElement(kernel, "instance", name=f"{name}_1")
    ElementTree.SubElement(instance, "addrRemap", base="0x0", port="s_axi_control")
    metadata = b"<project><platform><device><core>%b</core></device></platform></project>"
    banks = [
        struct.pack("<BB6xQQ16s", MEM_DDR4, 1, 1 << 24, bank << 34, b"DDR[%d]" % bank)
        for bank in (0, 1)
    ]
    unit = struct.pack("<IIQ64s", IP_KERNEL, INTERRUPTS, 0, f"{name}:{name}_1".encode())
    return {
        EMBEDDED_METADATA: metadata % ElementTree.tostring(kernel),
        MEM_TOPOLOGY: struct.pack("<i4x", len(banks)) + b"".join(banks),
        # Argument, kernel and bank, for the source and the target.
        CONNECTIVITY: struct.pack("<7i", 2, 0, 0, 0, 1, 0, 1),
        IP_LAYOUT: struct.pack("<i4x", 1) + unit,
    }


def xclbin(platform, sections):
    start = HEAD.size + SECTION.size * len(sections)
    table = body = b""
    for kind, content in sections.items():
        table += SECTION.pack(kind, b"", start + len(body), len(content))
        body += content + bytes(-len(content) % 8)
    identity = uuid.uuid5(uuid.NAMESPACE_OID, platform).bytes
    header = (start + len(body), 0, 0, 0, 2, 13, 0, 0, platform.encode(), identity, len(sections))
    return HEAD.pack(b"xclbin2", -1, 0, *header) + table + body


if __name__ == "__main__":
    contents = sections_for(ElementTree.parse(sys.argv[1]).find("kernel"))
    for each in sys.argv[3:]:
        Path(sys.argv[2], f"{each}.xclbin").write_bytes(xclbin(each, contents))
