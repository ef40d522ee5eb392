# A toolchain for `make aarch64`: conda-forge's cross compiler and Highway, with QEMU to run the tests.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)

set(tools $ENV{RESTRIDE_ARM}/tools)
set(libraries $ENV{RESTRIDE_ARM}/libraries)
set(CMAKE_C_COMPILER ${tools}/bin/aarch64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${tools}/bin/aarch64-conda-linux-gnu-g++)
set(CMAKE_FIND_ROOT_PATH ${libraries})
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_BUILD_RPATH ${libraries}/lib)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${tools}/aarch64-conda-linux-gnu/sysroot)
