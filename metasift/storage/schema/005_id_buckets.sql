-- From ids to positions, with a row for many ids in place of one for each; see storage/ids.py.
CREATE TABLE id_buckets (bucket INTEGER PRIMARY KEY, members TEXT NOT NULL);

INSERT INTO id_buckets
SELECT (newest - (newest - (key >> 47) & 65535)) << 8 | (key >> 39 & 255),
       group_concat(printf('%06x%04x', key >> 15 & 16777215, key & 32767), '')
FROM ids, (SELECT coalesce(max(seq), 0) >> 15 AS newest FROM decisions)
GROUP BY key >> 39;

DROP TABLE ids;
