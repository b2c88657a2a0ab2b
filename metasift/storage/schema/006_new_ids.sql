-- The ids of the latest batches, a row for each, until they go to `id_buckets` together.
CREATE TABLE new_ids (hashes BLOB NOT NULL, seqs BLOB NOT NULL);
