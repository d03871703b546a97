"""Records in, similar records out: a table, its model and its codes in one SQLite file.

Only the names in `__all__` are public. The others are what the rest of hashweave may use of this
package, which it imports from here and from nowhere inside.
"""

from hashweave._system.reports import CollectionWarning
from hashweave.collection.backend import Coded, CodedRecords
from hashweave.collection.collection import Collection, revision, search_each, search_like
from hashweave.collection.model.file import read_model
from hashweave.collection.model.table_views import TableViews
from hashweave.collection.search.matching import encode_table
from hashweave.collection.search.queries import as_queries, with_text
from hashweave.collection.search.replies import Reply
from hashweave.collection.search.request import Request
from hashweave.collection.shards.manifest import MANIFEST, manifest_bytes
from hashweave.collection.storage.log import side_files
from hashweave.collection.storage.memory import MEMORY
from hashweave.entities.results import Clusters, Links
from hashweave.entities.tables import dedupe, link

__all__ = ["Clusters", "Collection", "CollectionWarning", "Links", "dedupe", "link"]
