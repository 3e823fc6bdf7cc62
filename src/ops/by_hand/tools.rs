//! What common programs read without being told to.

pub struct Tool {
    pub names: &'static [&'static str],
    /// The files of the working folder that it reads.
    pub files: &'static [&'static str],
    /// The variables that it reads. A name that ends in `_` stands for all that begin so.
    pub variables: &'static [&'static str],
    /// Whether what it does depends on when files were written.
    pub reads_times: bool,
}

const fn tool(
    names: &'static [&'static str],
    files: &'static [&'static str],
    variables: &'static [&'static str],
) -> Tool {
    Tool { names, files, variables, reads_times: false }
}

const fn builder(names: &'static [&'static str], files: &'static [&'static str]) -> Tool {
    let variables = &["CC", "CXX", "FC", "CFLAGS", "CXXFLAGS", "FFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS"];
    Tool { names, files, variables, reads_times: true }
}

pub const TOOLS: [Tool; 17] = [
    builder(&["make", "gmake"], &["Makefile", "makefile", "GNUmakefile"]),
    builder(&["cmake", "ninja", "meson"], &["CMakeLists.txt", "build.ninja", "meson.build"]),
    builder(&["snakemake", "scons", "rake", "doit"], &["Snakefile", "SConstruct", "Rakefile", "dodo.py"]),
    builder(&["cargo", "mvn", "gradle", "ant", "latexmk", "rsync", "stat"], &[]),
    tool(
        &["cc", "gcc", "g++", "clang", "gfortran", "make", "cmake"],
        &[],
        &["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "PKG_CONFIG_PATH"],
    ),
    tool(
        &["pytest"],
        &["conftest.py", "pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini"],
        &["PYTEST_ADDOPTS"],
    ),
    tool(&["dotenv", "decouple"], &[".env"], &[]),
    tool(&["matplotlib"], &["matplotlibrc"], &[]),
    tool(&["R", "Rscript"], &[".Rprofile", ".Renviron"], &[]),
    tool(&["octave", "octave-cli"], &[".octaverc"], &["OCTAVE_HOME", "OCTAVE_PATH"]),
    tool(&["ngspice"], &[".spiceinit"], &["SPICE_"]),
    tool(&["lmp"], &[], &["LAMMPS_POTENTIALS"]),
    tool(&["proj", "cs2cs", "cct", "projinfo", "pyproj", "osgeo", "rasterio"], &[], &["PROJ_", "GDAL_"]),
    tool(&["java"], &[], &["CLASSPATH", "JAVA_TOOL_OPTIONS"]),
    tool(&["node"], &[], &["NODE_ENV", "NODE_OPTIONS", "NODE_PATH"]),
    tool(&["perl"], &[], &["PERL5LIB"]),
    tool(&["julia"], &[], &["JULIA_"]),
];

/// These hold the settings of many tools, and count only for one that they name.
pub const SHARED_FILES: [&str; 3] = ["pyproject.toml", "setup.cfg", "tox.ini"];

/// The variables of libraries that any program may use.
pub const LIBRARY_VARIABLES: [&str; 17] = [
    "TZ",
    "PYTHONHASHSEED",
    "PYTHONOPTIMIZE",
    "PYTHONWARNINGS",
    "OMP_",
    "KMP_",
    "MKL_",
    "OPENBLAS_",
    "OMPI_MCA_",
    "NPY_",
    "NUMBA_",
    "JAX_",
    "XLA_",
    "TF_ENABLE_",
    "TORCH_",
    "KERAS_",
    "CUBLAS_",
];

pub fn is_among(name: &str, variables: &[&str]) -> bool {
    variables.iter().any(|known| name == *known || known.ends_with('_') && name.starts_with(known))
}
