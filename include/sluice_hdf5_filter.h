/* The numbers that ask HDF5 for Sluice's filter. Nothing is linked; HDF5 loads the plugin.
 *
 *   const unsigned values[] = {SLUICE_H5_VERSION, SLUICE_H5_AUTO, SLUICE_H5_ABS, 5, 3};
 *   H5Pset_filter(dcpl, SLUICE_H5_FILTER, H5Z_FLAG_MANDATORY, 5, values);
 *
 * asks for abs:5e-3. The version and the codec are followed by up to three entries, of three
 * numbers each; with none, the filter is lossless. `sluice hdf5 MODE` prints them. */
#ifndef SLUICE_HDF5_FILTER_H
#define SLUICE_HDF5_FILTER_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C */
enum { SLUICE_H5_FILTER = 45100, SLUICE_H5_VERSION = 1 };

/* The codec. Here "auto" means "huffman". */
enum {
  SLUICE_H5_AUTO = 0,
  SLUICE_H5_PACK = 1,
  SLUICE_H5_HUFFMAN = 2,
  SLUICE_H5_MULTILEVEL = 3,
  SLUICE_H5_ZFP = 4
};

/* The first number of an entry. */
enum {
  /* Then D and P, for the limit D / 10^P. P is read as a signed number. */
  SLUICE_H5_ABS = 1,
  SLUICE_H5_REL = 2,
  SLUICE_H5_PWREL = 3,
  SLUICE_H5_RATIO = 4,
  /* Then the low and the high half of a double. Such entries replace the standard fill values. */
  SLUICE_H5_FILL = 5,
  /* Then 0 and 0: there are no fill values but the dataset's own. */
  SLUICE_H5_NO_FILL = 6
};
/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size) */

#endif
