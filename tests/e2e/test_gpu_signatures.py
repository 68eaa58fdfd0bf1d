"""The table of hooked functions agrees with the headers of OpenCL and CUDA."""
import re

import pytest

from gpu_programs import function_table, needs_toolkit, toolkit_flags

# The members that are positions of arguments, and what the headers call such an argument.
POSITIONS = {
    "size": r"\b(size|bytesize|ByteCount|N)$", "region": r"\bregion$", "image": r"^cl_mem \w*image$",
    "descriptor": r"\b(image_desc|nodeParams)$", "event": r"^cl_event ?\* ?event$",
    "blocking": r"\bblocking_",
    "stream": r"^CUstream ", "host": r"\b(src|dst)Host$", "callback": r"\( ?\*|CUhostFn|CUstreamCallback",
}


@pytest.fixture
def table(work):
    return function_table(work)


def preprocessed(work, text, *flags):
    return " ".join(work.run("gcc", "-E", "-P", *flags, "-", input=text, check=True).stdout.split())


def assert_shape(row, parameters):
    flat = re.sub(r"\) ?\([^()]*\)", ")", parameters)
    arguments = [] if flat == "void" else [argument.strip() for argument in flat.split(",")]
    assert len(arguments) == row["argument_count"], row
    for member, pattern in POSITIONS.items():
        assert not row[member] or re.search(pattern, arguments[row[member] - 1]), (row, member)
    for member in "event", "callback":
        assert row[member] or not any(re.search(POSITIONS[member], argument) for argument in arguments), row


def test_opencl(work, table):
    declaration = r"\b(cl[A-Z]\w+) ?\(((?:[^()]|\([^()]*\))*)\)"
    core, others = (dict(re.findall(declaration, preprocessed(work, text, "-DCL_TARGET_OPENCL_VERSION=300")))
                    for text in ("#include <CL/cl.h>", "#include <CL/opencl.h>\n#include <CL/cl_egl.h>"))
    rows = {row["name"]: row for row in table if not row["since"]}
    for name, row in rows.items():
        assert_shape(row, others[name])
    counted = {name for name, parameters in core.items() if re.match(r"cl(Create|Retain|Release)", name)
               or re.search(r"\* ?event$|pfn_", parameters)}
    assert len(counted) > 60 and counted <= set(rows)


@needs_toolkit
def test_cuda(work, table):
    headers = preprocessed(work, "#include <cudaTypedefs.h>", *toolkit_flags("INCLUDES"),
                           "-D__CUDA_API_VERSION_INTERNAL")
    typedefs = re.findall(r"PFN_(cu\w+?)_v(\d+)(_pt..)?\) ?\(([^()]*)\)", headers)
    exported = set(re.findall(r"\b(cu[A-Z]\w+) ?\(", headers))
    if "cuCtxSynchronize_v2" not in exported:
        pytest.skip("the table follows the headers of CUDA 13")
    newest = max(int(version) for _, version, _, _ in typedefs)
    for row in (row for row in table if 0 < row["since"] <= newest):
        forms = {(int(version), form): parameters for name, version, form, parameters in typedefs
                 if name == row["name"]}
        assert_shape(row, forms[row["since"], ""])
        later = sorted(version for version, form in forms if not form and version > row["since"])
        assert row["until"] == (later[0] if later else 0) or (not later and row["until"] > newest), row
        assert {form for _, form in forms} == {"", row["per_thread"]}, row
        assert row["name"] + row["suffix"] in exported
