# `cpack` makes a tarball and, on Debian and its kin, a .deb. Both hold the installed tree.
set(CPACK_GENERATOR TGZ)
if(EXISTS /etc/debian_version)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_FILE_NAME sluice-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The Sluice authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Makes MPI jobs send and write fewer bytes")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.(git|venv)(/|$)" /__pycache__/ "^${PROJECT_SOURCE_DIR}/build")

# Debian's own `sluice` is another program, which an upgrade would put in this one's place.
set(CPACK_DEBIAN_PACKAGE_NAME sluice-mpi)
set(CPACK_DEBIAN_PACKAGE_CONFLICTS sluice)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The Sluice authors")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"With one library in LD_PRELOAD, an unmodified MPI job compresses its messages,
collectives and MPI-IO: losslessly, within an error bound or to a fixed ratio,
and only where that is faster.")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${CMAKE_CURRENT_LIST_DIR}/debian/prerm ${CMAKE_CURRENT_LIST_DIR}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# What no program names as a library. debian/Prepare.cmake adds the libraries.
list(TRANSFORM SLUICE_MPIS REPLACE openmpi openmpi-bin OUTPUT_VARIABLE launchers)
list(JOIN launchers " | " launchers)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "${launchers}, python3 (>= 3.10), python3-numpy")
if(SLUICE_HAS_ZFP)
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", libzfp1")
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3-h5py, python3-matplotlib, python3-mpi4py, python3-zarr")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian/Prepare.cmake)

include(CPack)
