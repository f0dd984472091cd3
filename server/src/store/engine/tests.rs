//! Each structure against the standard collection that it stands for, through commits and reopenings.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

use super::*;

fn commit(disk: &Disk, flush: impl FnOnce(&mut Batch)) -> i64 {
    let mut batch = Batch::default();
    flush(&mut batch);
    let growth = batch.growth;
    disk.commit(batch).unwrap();
    growth
}

fn take<T>(items: impl DoubleEndedIterator<Item = T>, direction: Direction, limit: usize) -> Vec<T> {
    if direction == Direction::Up { items.take(limit).collect() } else { items.rev().take(limit).collect() }
}

#[test]
fn a_table_is_an_ordered_map() {
    let (folder, mut rng) = (TempDir::new().unwrap(), StdRng::seed_from_u64(1));
    let disk = Disk::open(folder.path()).unwrap();
    // Its neighbours must neither show through nor be touched.
    commit(&disk, |batch| [[4; 17], [6; 17]].iter().for_each(|key| batch.put(key, b"neighbour")));
    let (mut table, mut model, mut used) = (Table::<2, Vec<u8>>::new(&disk, 5), BTreeMap::new(), 0);
    let key = |rng: &mut StdRng| {
        [[0, 1, 7, u64::MAX][rng.random_range(0..4)], rng.random_range(0..1000u64).wrapping_sub(3)]
    };
    for step in 0..40_000 {
        let (at, filling) = (key(&mut rng), step / 10_000 % 2 == 0);
        match rng.random_range(0..100) {
            0 => used += commit(&disk, |batch| table.flush(batch)),
            1 if rng.random_bool(0.2) => {
                used += commit(&disk, |batch| table.flush(batch));
                table = Table::new(&disk, 5);
            }
            2..10 => {
                let (end, limit) = (key(&mut rng), rng.random_range(0..80));
                let direction = if rng.random() { Direction::Up } else { Direction::Down };
                let expected =
                    take(model.iter().filter(|(key, _)| (at..=end).contains(*key)), direction, limit);
                let found = table.scan(at..=end, direction, limit).unwrap();
                assert!(found.iter().map(|(key, value)| (key, value)).eq(expected), "step {step}");
            }
            10..20 => assert_eq!(table.get(at).unwrap(), model.get(&at), "step {step}"),
            _ if rng.random_bool(if filling { 0.9 } else { 0.05 }) => {
                let value =
                    vec![step as u8; if rng.random_bool(0.02) { 3000 } else { rng.random_range(0..150) }];
                assert_eq!(table.set(at, Some(value.clone())).unwrap(), model.insert(at, value));
            }
            _ => assert_eq!(table.set(at, None).unwrap(), model.remove(&at)),
        }
    }
    assert_eq!(table.clear([0; 2]..=[u64::MAX; 2], usize::MAX).unwrap(), model.len());
    assert_eq!(used + commit(&disk, |batch| table.flush(batch)), 0);
    assert_eq!(disk.tree().len(), 2);
}

#[test]
fn a_heap_returns_what_was_put_and_leaves_nothing_behind() {
    let (folder, mut rng) = (TempDir::new().unwrap(), StdRng::seed_from_u64(2));
    let disk = Disk::open(folder.path()).unwrap();
    let (mut heap, mut live) = (Heap::new(&disk, 1, 0), Vec::new());
    for _ in 0..3000 {
        match rng.random_range(0..10) {
            0 => {
                commit(&disk, |batch| heap.flush(batch));
                heap = Heap::new(&disk, 1, heap.end());
            }
            1..5 if !live.is_empty() => {
                let (blob, bytes): (Blob, Vec<u8>) = live.swap_remove(rng.random_range(0..live.len()));
                assert_eq!(heap.get(blob).unwrap(), bytes);
                heap.free(blob).unwrap();
            }
            _ => {
                let (len, most) =
                    ([0, 1, 200, 4096, 9000][rng.random_range(0..5)], [0, 1, 255][rng.random_range(0..3)]);
                let bytes: Vec<u8> = (0..len).map(|_| rng.random_range(0..=most)).collect();
                let blob = if rng.random() { heap.put(bytes.clone()) } else { heap.put_as_is(&bytes) };
                live.push((blob.unwrap(), bytes));
            }
        }
    }
    for (blob, bytes) in live {
        assert_eq!(heap.get(blob).unwrap(), bytes);
        heap.free(blob).unwrap();
    }
    commit(&disk, |batch| heap.flush(batch));
    assert!(disk.tree().iter().values().all(|row| row.unwrap().is_empty()));
    assert!(disk.tree().len() as u64 <= 4 * heap::SPARE_CHUNKS);
}

#[test]
fn a_busy_heap_writes_its_bytes_about_once() {
    let (folder, mut rng) = (TempDir::new().unwrap(), StdRng::seed_from_u64(5));
    let disk = Disk::open(folder.path()).unwrap();
    let (mut heap, mut bytes) = (Heap::new(&disk, 1, 0), vec![0; 30_000]);
    for _ in 0..200 {
        rng.fill(&mut bytes[..]);
        heap.put_as_is(&bytes).unwrap();
        commit(&disk, |batch| heap.flush(batch));
    }
    let written = disk.space().unwrap().file_bytes as usize;
    assert!(written < 200 * bytes.len() * 5 / 4, "{written}");
}

#[test]
fn the_largest_messages_make_no_blob_file() {
    let (folder, mut rng) = (TempDir::new().unwrap(), StdRng::seed_from_u64(3));
    let disk = Disk::open(folder.path()).unwrap();
    let (mut heap, mut bytes) = (Heap::new(&disk, 1, 0), vec![0; 4 << 20]);
    rng.fill(&mut bytes[..]);
    heap.put_as_is(&bytes).unwrap();
    commit(&disk, |batch| heap.flush(batch));
    assert_eq!(std::fs::read_dir(folder.path().join("blobs")).unwrap().count(), 0);
}

#[test]
fn an_index_is_whole_after_a_crash_at_any_point_of_a_sweep() {
    let (folder, mut rng) = (TempDir::new().unwrap(), StdRng::seed_from_u64(4));
    let disk = Disk::open(folder.path()).unwrap();
    let (mut index, mut model) = (Index::new(&disk, 1, Marks::default()), BTreeSet::<Entry>::new());
    let (mut last, mut crashes_mid_sweep) = (0, 0);
    for _ in 0..1500 {
        for _ in 0..rng.random_range(0..4) {
            last += 1;
            let entry = [rng.random_range(0..5), 0, rng.random_range(0..9), last];
            model.insert(entry);
            index.insert(entry).unwrap();
        }
        // An old record moves to another list.
        if let Some(old) = model.iter().nth(rng.random_range(0..=model.len())).copied() {
            let new = [rng.random_range(0..5), 0, 0, old[3]];
            model.remove(&old);
            index.remove(old).unwrap();
            model.insert(new);
            index.insert(new).unwrap();
        }
        index.sweep(last).unwrap();
        let mut marks = Marks::default();
        commit(&disk, |batch| marks = index.flush(batch));
        if rng.random_bool(0.1) {
            crashes_mid_sweep += u32::from(marks.swept < marks.sweeping);
            index = Index::new(&disk, 1, marks);
            model
                .iter()
                .filter(|entry| entry[3] > marks.swept)
                .for_each(|entry| index.insert(*entry).unwrap());
        }
        let (list, direction) =
            (rng.random_range(0..5), if rng.random() { Direction::Up } else { Direction::Down });
        let range = [list, 0, 0, 0]..=[list, 0, u64::MAX, 0];
        assert_eq!(
            index.scan(range.clone(), direction, 400).unwrap(),
            take(model.range(range).copied(), direction, 400)
        );
    }
    assert!(crashes_mid_sweep > 3);
}

#[test]
fn room_counts_what_can_be_reused_and_keeps_back_what_pruning_needs() {
    const GIB: u64 = 1 << 30;
    assert!(Space { file_bytes: 10 * GIB, free_bytes: 0 }.room(0) > 9 * GIB);
    assert_eq!(Space { file_bytes: 40 * GIB, free_bytes: 3 * GIB }.room(25 * GIB), 2 * GIB);
}
