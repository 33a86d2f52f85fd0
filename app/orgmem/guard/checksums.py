from orgmem.domain.checksums import failed_checksum as failed_checksum
from orgmem.domain.checksums import passes_base58check as passes_base58check
