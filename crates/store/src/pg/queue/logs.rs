//! The SQL for the log files that a worker uploads for a job. Each file is stored as rows, one for each piece that was
//! written.

use super::leases::{key, read_lease};
use crate::{
    pg::{
        connection::{Connection, number},
        query_error::QueryResult,
    },
    queue::{LOG_LIMIT, Lease, LogFile},
    rows::to_signed,
};
use greenrail_types::ids::{JobId, RunId};

const FILE: &str = "run = $1 AND job = $2 AND fence = $3 AND file = $4";

pub(super) fn write(
    connection: &mut Connection,
    lease: &Lease,
    file: &str,
    offset: u64,
    bytes: &[u8],
) -> QueryResult<()> {
    let room = usize::try_from(LOG_LIMIT.saturating_sub(offset)).unwrap_or(usize::MAX);
    if room == 0 {
        return Ok(());
    }
    let upsert = format!(
        "WITH cut AS (DELETE FROM logs WHERE {FILE} AND start > $5)
         INSERT INTO logs SELECT id, $2, $3, $4, $5, $6 FROM runs WHERE id = $1 FOR KEY SHARE
         ON CONFLICT (run, job, fence, file, start) DO UPDATE SET bytes = excluded.bytes"
    );
    let (run, job, fence) = key(lease);
    let kept = &bytes[..bytes.len().min(room)];
    connection.execute(&upsert, &[&run, &job, &fence, &file, &to_signed(offset), &kept]).map(drop)
}

pub(super) fn files(connection: &mut Connection, run: &RunId, job: Option<JobId>) -> QueryResult<Vec<LogFile>> {
    let query = "SELECT run, job, fence, file, max(start + length(bytes)) FROM logs
                 WHERE run = $1 AND job BETWEEN $2 AND $3 GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4";
    let (first, last) = job.map_or((0_i64, i64::MAX), |job| (job.0.into(), job.0.into()));
    connection.rows(query, &[&run.as_str(), &first, &last], |row| {
        Ok(LogFile { lease: read_lease(row)?, name: row.try_get(3)?, len: number(row, 4)? })
    })
}

pub(super) fn read(connection: &mut Connection, lease: &Lease, file: &str, offset: u64) -> QueryResult<Vec<u8>> {
    let query = format!(
        "SELECT substr(bytes, (greatest($5 - start, 0) + 1)::integer) FROM logs
         WHERE {FILE} AND start >= (SELECT max(start) FROM logs WHERE {FILE} AND start <= $5) ORDER BY start"
    );
    let (run, job, fence) = key(lease);
    let offset = to_signed(offset.min(LOG_LIMIT));
    Ok(connection
        .rows(&query, &[&run, &job, &fence, &file, &offset], |row| Ok(row.try_get::<_, Vec<u8>>(0)?))?
        .concat())
}
